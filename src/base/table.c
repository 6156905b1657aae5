#include "base/table.h"

void table_grow(void **items, size_t count, struct table_index *index, size_t item_size,
                size_t key_size) {
    if (index->mask >= INT32_MAX)
        out_of_memory();
    uint32_t mask = index->mask = index->mask ? index->mask * 2 + 1 : 15;
    free(index->slots);
    index->slots = xcalloc((size_t)mask + 1, sizeof(*index->slots));
    *items = xreallocarray(*items, table_capacity(index), item_size);
    for (size_t id = 0; id < count; id++) {
        uint32_t hash = hash_key((char *)*items + id * item_size, key_size);
        uint32_t at = hash;
        while (index->slots[at & mask])
            at++;
        index->slots[at & mask] = (hash & ~mask) | (uint32_t)(id + 1);
    }
}

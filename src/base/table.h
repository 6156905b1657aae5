/* Interning of plain structs: equal keys get one dense id, in order of first appearance.
 *
 * The key is the first `key_size` bytes of the item and must have no padding; what follows is the
 * caller's to change. Nothing is ever removed. All zeroes is an empty table. */
#pragma once

#include "base/hash.h"
#include "base/vector.h"

#define TABLE_MISSING UINT32_MAX

struct table_index {
    uint32_t *slots; /* id + 1 in the bits under `mask`, more of the hash above; 0 is free */
    uint32_t mask;
};

#define TABLE(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        struct table_index index;                                                                  \
    }

/* The id of the item with this key, after adding a copy if there was none. */
#define table_intern(table, item, key_size)                                                        \
    table_intern_untyped((void **)&(table)->items, &(table)->count, &(table)->index,               \
                         1 ? (item) : (table)->items, sizeof(*(table)->items), key_size)

/* The id, or TABLE_MISSING. */
#define table_find(table, item, key_size)                                                          \
    table_find_untyped((table)->items, &(table)->index, 1 ? (item) : (table)->items,               \
                       sizeof(*(table)->items), key_size)

#define table_free(table) (free((table)->index.slots), vector_free(table))

void table_grow(void **items, size_t count, struct table_index *index, size_t item_size,
                size_t key_size);

static inline size_t table_capacity(const struct table_index *index) {
    return ((size_t)index->mask + 1) / 4 * 3;
}

static inline __attribute__((always_inline)) uint32_t *
table_slot(const char *items, const struct table_index *index, const void *key, uint32_t hash,
           size_t item_size, size_t key_size) {
    uint32_t mask = index->mask;
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &index->slots[at & mask];
        if (!*slot || (((*slot ^ hash) & ~mask) == 0 &&
                       memcmp(items + ((*slot & mask) - 1) * item_size, key, key_size) == 0))
            return slot;
    }
}

static inline __attribute__((always_inline)) uint32_t
table_find_untyped(const void *items, const struct table_index *index, const void *key,
                   size_t item_size, size_t key_size) {
    if (!items)
        return TABLE_MISSING;
    uint32_t hash = hash_key(key, key_size);
    return (*table_slot(items, index, key, hash, item_size, key_size) & index->mask) - 1;
}

static inline __attribute__((always_inline)) uint32_t
table_intern_untyped(void **items, size_t *count, struct table_index *index, const void *item,
                     size_t item_size, size_t key_size) {
    if (!*items || *count >= table_capacity(index))
        table_grow(items, *count, index, item_size, key_size);
    uint32_t hash = hash_key(item, key_size);
    uint32_t *slot = table_slot(*items, index, item, hash, item_size, key_size);
    if (!*slot) {
        memcpy((char *)*items + *count * item_size, item, item_size);
        *slot = (hash & ~index->mask) | (uint32_t)(++*count);
    }
    return (*slot & index->mask) - 1;
}

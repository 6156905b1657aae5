#include "base/string_pool.h"

string_id string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length) {
    if (length == 0)
        return 0;
    /* A different string with the same hash sends us on to the next hash. */
    for (struct pooled_string wanted = {.hash = hash_bytes(text, length)};; wanted.hash++) {
        uint32_t index = table_intern(&pool->entries, &wanted, sizeof(wanted.hash));
        struct pooled_string *entry = &pool->entries.items[index];
        if (!entry->text) {
            entry->text = arena_copy_text(&pool->storage, text, length);
            entry->length = length;
            return index + 1;
        }
        if (entry->length == length && memcmp(entry->text, text, length) == 0)
            return index + 1;
    }
}

string_id string_pool_add(struct string_pool *pool, const char *text) {
    return text ? string_pool_add_bytes(pool, text, strlen(text)) : 0;
}

void string_pool_free(struct string_pool *pool) {
    table_free(&pool->entries);
    arena_free(&pool->storage);
}

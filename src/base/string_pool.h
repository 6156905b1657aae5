/* Interned strings: equal bytes get one dense id, and the text never moves.
 *
 * Id 0 is the empty string. All zeroes is an empty pool. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

typedef uint32_t string_id;

struct pooled_string {
    uint64_t hash;
    const char *text;
    size_t length;
};

struct string_pool {
    TABLE(struct pooled_string) entries; /* entry i has id i + 1 */
    struct arena storage;
};

string_id string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length);
/* NULL counts as empty. */
string_id string_pool_add(struct string_pool *pool, const char *text);
void string_pool_free(struct string_pool *pool);

static inline const char *string_pool_text(const struct string_pool *pool, string_id id) {
    return id ? pool->entries.items[id - 1].text : "";
}

static inline size_t string_pool_length(const struct string_pool *pool, string_id id) {
    return id ? pool->entries.items[id - 1].length : 0;
}

/* One more than the highest id. */
static inline size_t string_pool_count(const struct string_pool *pool) {
    return pool->entries.count + 1;
}

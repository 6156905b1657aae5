/* Hashing for in-memory tables, inlined so that constant sizes fold away. */
#pragma once

#define XXH_INLINE_ALL
#include <stdint.h>
#include <xxhash.h>

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    uint64_t words[] = {first, second};
    return hash_bytes(words, sizeof(words));
}

/* Hashing for in-memory tables, inlined so that constant sizes fold away. */
#pragma once

#define XXH_INLINE_ALL
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

/* For keys of a fixed size. Most are one word, for which one multiplication mixes enough. */
static inline uint64_t hash_key(const void *key, size_t size) {
    uint64_t word;
    if (size != sizeof(word))
        return hash_bytes(key, size);
    memcpy(&word, key, sizeof(word));
    __uint128_t product = (__uint128_t)(word ^ word >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    uint64_t words[] = {first, second};
    return hash_bytes(words, sizeof(words));
}

/* A bounds-checked reader for bytes from outside, in the host's byte order.
 *
 * A read past the end gives zeroes and sets `failed`, which stays set, so a parser reads a whole
 * structure and checks once. */
#pragma once

#include "base/memory.h"

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor->left || !cursor->at) {
        *cursor = (struct cursor){.failed = true};
        return NULL;
    }
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size) {
    uint64_t total;
    return cursor_take(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline void cursor_read(struct cursor *cursor, void *into, size_t size) {
    const void *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
    else
        memset(into, 0, size);
}

/* A copy of the cursor, `offset` bytes on. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return cursor;
}

#define DEFINE_CURSOR_READ(name, type)                                                             \
    static inline type cursor_##name(struct cursor *cursor) {                                      \
        type value;                                                                                \
        cursor_read(cursor, &value, sizeof(value));                                                \
        return value;                                                                              \
    }
DEFINE_CURSOR_READ(u8, uint8_t)
DEFINE_CURSOR_READ(u16, uint16_t)
DEFINE_CURSOR_READ(u32, uint32_t)
DEFINE_CURSOR_READ(u64, uint64_t)

/* Unsigned LEB128, which protobuf and Go call a varint. */
static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    *cursor = (struct cursor){.failed = true};
    return 0;
}

/* A terminated string in place, or "" on failure. */
static inline const char *cursor_string(struct cursor *cursor) {
    size_t length = cursor->at ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = cursor_take(cursor, length + 1);
    return text ? text : "";
}

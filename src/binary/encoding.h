/* The integer encodings that ELF and DWARF share. */
#pragma once

#include "base/cursor.h"

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t cursor_word(struct cursor *cursor, unsigned size) {
    if (size == 8)
        return cursor_u64(cursor);
    if (size == 4)
        return cursor_u32(cursor);
    uint64_t value = 0;
    for (unsigned at = 0; at < MIN(size, 8); at++)
        value |= (uint64_t)cursor_u8(cursor) << (8 * at);
    return value;
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor) {
    size_t before = cursor->left;
    uint64_t value = cursor_varint(cursor), bits = 7 * (before - cursor->left);
    if (!cursor->failed && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return value;
}

/* The length that opens a DWARF unit, and the size of the offsets within it. */
static inline uint64_t cursor_unit_length(struct cursor *cursor, uint8_t *offset_size) {
    uint32_t length = cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_u64(cursor) : length;
}

/* The bytes that the length and its own encoding take. */
static inline uint64_t unit_total_size(uint64_t length, uint8_t offset_size) {
    return MIN(length, INT64_MAX / 2) + (offset_size == 8 ? 12 : 4);
}

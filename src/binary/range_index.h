/* Finds which of many address ranges holds an address. All zeroes is an empty index. */
#pragma once

#include "base/vector.h"

struct range {
    uint64_t start;
    uint32_t size;
    uint32_t value; /* the caller's */
};

typedef VECTOR(struct range) range_index;

/* Ignores empty ranges, and those past a number that no real file reaches. */
void range_index_add(range_index *index, uint64_t start, uint64_t size, uint32_t value);
/* Comes between adding and finding. Ranges with one start keep their order. */
void range_index_sort(range_index *index);
/* How many ranges start at or before an address. */
size_t range_index_rank(const range_index *index, uint64_t address);
/* The last range that holds an address, which is the innermost if they nest, or NULL. */
const struct range *range_index_find(const range_index *index, uint64_t address);

static inline bool range_holds(const struct range *range, uint64_t address) {
    return address - range->start < range->size;
}

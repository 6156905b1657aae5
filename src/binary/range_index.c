#include "binary/range_index.h"

enum { MOST_RANGES = 8 << 20, MOST_NESTED = 32, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

void range_index_add(range_index *index, uint64_t start, uint64_t size, uint32_t value) {
    if (size && index->count < MOST_RANGES)
        vector_push(index, (struct range){start, MIN(size, UINT32_MAX), value});
}

/* A radix sort, because qsort would take longer than reading a large symbol table does. */
void range_index_sort(range_index *index) {
    uint64_t varying_bits = 0;
    bool sorted = true;
    for (size_t at = 1; at < index->count; at++) {
        varying_bits |= index->items[at].start ^ index->items[0].start;
        sorted &= index->items[at - 1].start <= index->items[at].start;
    }
    if (sorted)
        return;
    struct range *from = index->items, *to = xreallocarray(NULL, index->count, sizeof(*to));
    for (unsigned shift = 0; shift < 64 && varying_bits >> shift; shift += DIGIT_BITS) {
        uint32_t next[DIGITS + 1] = {0};
        for (size_t at = 0; at < index->count; at++)
            next[(from[at].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t at = 0; at < index->count; at++)
            to[next[(from[at].start >> shift) % DIGITS]++] = from[at];
        struct range *spare = from;
        from = to;
        to = spare;
    }
    free(to);
    index->items = from;
    index->capacity = index->count;
}

size_t range_index_rank(const range_index *index, uint64_t address) {
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *range_index_find(const range_index *index, uint64_t address) {
    size_t rank = range_index_rank(index, address);
    for (size_t back = 1; back <= MIN(rank, MOST_NESTED); back++) {
        if (range_holds(&index->items[rank - back], address))
            return &index->items[rank - back];
    }
    return NULL;
}

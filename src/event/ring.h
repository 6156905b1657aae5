/* The reading end of a ring that the kernel writes records into. */
#pragma once

#include <linux/perf_event.h>

#include "base/memory.h"

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t size; /* a power of two */
    uint64_t head, tail;
    uint8_t *unwrapped; /* a copy of the record that crosses the ring's end */
};

/* Notes what the kernel has written by now. */
void ring_refresh(struct ring *ring);
/* The oldest record, valid until it is skipped; NULL if the last refresh saw no more. */
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_skip(struct ring *ring);

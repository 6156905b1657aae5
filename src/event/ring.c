#include "event/ring.h"

void ring_refresh(struct ring *ring) {
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static const struct perf_event_header *oldest(const struct ring *ring) {
    return (const void *)(ring->data + (ring->tail & (ring->size - 1)));
}

const struct perf_event_header *ring_peek(struct ring *ring) {
    if (ring->tail >= ring->head)
        return NULL;
    const struct perf_event_header *record = oldest(ring);
    /* A stack's true size ends its record, far from the rest, and the next header follows it. */
    __builtin_prefetch(ring->data + ((ring->tail + record->size - 8) & (ring->size - 1)));
    size_t before_end = ring->data + ring->size - (const uint8_t *)record;
    if (record->size <= before_end)
        return record;
    ring->unwrapped = xreallocarray(ring->unwrapped, record->size, 1);
    memcpy(ring->unwrapped, record, before_end);
    memcpy(ring->unwrapped + before_end, ring->data, record->size - before_end);
    return (const void *)ring->unwrapped;
}

void ring_skip(struct ring *ring) {
    ring->tail += MAX(oldest(ring)->size, sizeof(struct perf_event_header));
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

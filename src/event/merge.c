#include "event/merge.h"

#include "event/decode.h"

struct candidate {
    uint64_t time;
    size_t ring;
    const struct perf_event_header *record;
};

static bool next_candidate(struct ring *rings, size_t ring, uint64_t until,
                           struct candidate *candidate) {
    const struct perf_event_header *record = ring_peek(&rings[ring]);
    *candidate = (struct candidate){record ? record_time(record) : 0, ring, record};
    return record && candidate->time <= until;
}

static void sift_down(struct candidate *heap, size_t count, size_t at) {
    struct candidate sinking = heap[at];
    for (size_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (sinking.time <= heap[child].time)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

void rings_merge(struct ring *rings, size_t count, uint64_t until, record_handler *handle,
                 void *context) {
    AUTO(free) struct candidate *heap = xreallocarray(NULL, count + 1, sizeof(*heap));
    size_t waiting = 0;
    for (size_t ring = 0; ring < count; ring++) {
        ring_refresh(&rings[ring]);
        waiting += next_candidate(rings, ring, until, &heap[waiting]);
    }
    for (size_t at = waiting / 2; at-- > 0;)
        sift_down(heap, waiting, at);
    while (waiting) {
        size_t ring = heap[0].ring;
        handle(context, ring, heap[0].record);
        ring_skip(&rings[ring]);
        if (!next_candidate(rings, ring, until, &heap[0]))
            heap[0] = heap[--waiting];
        sift_down(heap, waiting, 0);
    }
}

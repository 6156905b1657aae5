/* The records of many rings, in order of time.
 *
 * No delay is needed to get causes before effects. A task's record is in its ring before the task
 * goes on, so whatever caused a record older than `until` is visible once `until` has passed. */
#pragma once

#include "event/ring.h"

typedef void record_handler(void *context, size_t ring, const struct perf_event_header *record);

/* Handles and skips every record up to `until`, a time that has already passed. */
void rings_merge(struct ring *rings, size_t count, uint64_t until, record_handler *handle,
                 void *context);

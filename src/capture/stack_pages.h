/* Puts the pages that the sample program copied together with their sample. */
#pragma once

#include "base/buffer.h"
#include "event/event.h"
#include "event/ring.h"

/* Takes a sample's pages from its CPU's ring, and drops older ones. If they reach further than its
 * dump, the sample's stack is then in `storage`, with zeroes for the pages that were not there. */
void stack_pages_attach(struct ring *pages, struct event *event, buffer *storage,
                        struct probed_frame frames[PROBED_FRAME_LIMIT]);
/* Drops pages whose sample, if it came at all, was handled before `time`. */
void stack_pages_drop(struct ring *pages, uint64_t time);

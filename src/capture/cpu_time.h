/* The CPU time that the kernel has charged to the target, to hold the samples against. */
#pragma once

#include "capture/tracker.h"

/* Only differences mean anything. False if it cannot be known, as when the target is gone. */
bool cpu_time_of_target(const struct tracker *tracker, uint64_t *nanoseconds);

/* The stretch of a profile that --from and --to choose. */
#pragma once

#include "base/error.h"

struct time_bound {
    enum { TIME_OPEN, TIME_AFTER_START, TIME_BEFORE_END, TIME_UNIX, TIME_OF_DAY } base;
    uint64_t ns;
};

struct time_range {
    struct time_bound from, to;
};

/* Nanoseconds since a profile's start; `to` is outside. */
struct interval {
    int64_t from, to;
};

static inline bool time_range_is_set(const struct time_range *range) {
    return range->from.base || range->to.base;
}

/* A time of day is local, on the day that puts it in the profile or nearest to it. */
MUST_USE struct error *time_range_resolve(const struct time_range *range, uint64_t start_unix_ns,
                                          uint64_t duration_ns, struct interval *interval);

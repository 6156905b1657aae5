/* Choosing which samples and frames of a profile to show. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum side { SIDE_BOTH, SIDE_USER, SIDE_KERNEL };

struct time_bound {
    enum { TIME_OPEN, TIME_AFTER_START, TIME_BEFORE_END, TIME_UNIX, TIME_OF_DAY } base;
    uint64_t ns;
};

/* All zeroes changes nothing. Patterns are POSIX extended, and searched for in each frame's name.
 */
struct shape {
    unsigned grouping; /* enum grouping bits */
    bool shows_lines;
    bool hides_inlined;
    bool collapses_recursion;
    enum side only;
    string_list include, exclude;
    const char *focus;
    struct time_bound from, to;
};

static inline bool shape_has_range(const struct shape *shape) {
    return shape->from.base || shape->to.base;
}

/* Fails if a pattern is malformed. */
MUST_USE struct error *shape_check(const struct shape *shape);
/* Keeps the profile's strings, and adds a note on how much was left out. */
MUST_USE struct error *shape_apply(const struct shape *shape, struct profile *profile);
void shape_free(struct shape *shape);

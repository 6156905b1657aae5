/* The line that a terminal shows while a recording runs. */
#pragma once

#include "base/memory.h"

struct progress {
    bool is_shown;
    uint64_t start, duration; /* which is 0 if open-ended */
};

void progress_update(const struct progress *progress, const char *name, uint64_t samples);
void progress_clear(const struct progress *progress);

/* perf_event_open, what this host lets us do with it, and why it refuses. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

struct perf_rights {
    bool own_processes;
    bool kernel;        /* to sample in kernel mode */
    bool whole_machine; /* per-CPU events */
};

/* Fails, with the remedy, unless at least `own_processes` holds. */
MUST_USE struct error *perf_probe_rights(struct perf_rights *rights);

/* An event that counts nothing, with the fields and the clock that all of ours share. */
struct perf_event_attr perf_dummy_attributes(void);
void perf_add_common_attributes(struct perf_event_attr *attributes);

/* Drops from `attributes` what an older kernel refuses. Returns -1 with errno set on failure. */
int perf_open(struct perf_event_attr *attributes, int task, int cpu, unsigned long flags);

/* "WHAT needs...", with the sysctl's present value and the highest that would do. */
MUST_USE struct error *perf_needs_privilege(const char *what, int highest_paranoia);

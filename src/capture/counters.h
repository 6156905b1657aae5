/* Software events and hardware counters, by perf's names. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "process/procfs.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct counter {
    struct perf_event_attr attributes;
    id_list cpus; /* those that have it; none means all */
};

/* One event. A hybrid processor has a counter for each kind of core. */
typedef VECTOR(struct counter) counter_list;

/* Takes "page-faults", "cycles:u", "L1-dcache-load-misses", "r01c2", "cpu/event=0xc2,umask=1/" or a
 * name that a PMU in `folder` lists. Finds none, with no error, for a name of no such form. */
MUST_USE struct error *counters_find(const char *folder, const char *name, counter_list *found);
void counters_free(counter_list *counters);
/* Without the right to sample the kernel, it would open and stay silent. */
bool counter_needs_kernel(const struct counter *counter);

/* One name for each software event that can be sampled. */
string_list counters_software_names(void);
/* The generic names, which a host may or may not have, and those that its processor lists. */
string_list counters_hardware_names(const char *folder);

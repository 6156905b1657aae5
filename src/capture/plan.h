/* What to capture, and from whom. */
#pragma once

#include <linux/perf_event.h>

#include "process/procfs.h"

struct target {
    id_list pids;       /* with their descendants, present and future */
    id_list tids;       /* single threads */
    bool is_everything; /* every task on `cpus` */
    char *cgroup;       /* a folder */
    id_list cpus;       /* none means all */
    bool ignores_children;
    uint32_t launched; /* one of `pids` that counts from its exec on, or 0 */
};

/* One perf event, to be opened wherever the target runs. */
struct source {
    /* The capture adds the common sample fields, the clock and inheritance. */
    struct perf_event_attr attributes;
    const char *name;
    uint32_t rate; /* at most this many samples a second on a CPU; 0 if there is no bound */
};

struct capture_plan {
    struct target target;
    VECTOR(struct source) sources;
    bool extends_stacks; /* copy what lies beyond the dump too, where the kernel allows it */
};

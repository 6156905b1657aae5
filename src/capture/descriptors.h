/* The open perf events of a capture: the plan's sources, and the sideband of mappings and tasks. */
#pragma once

#include "base/intmap.h"
#include "capture/plan.h"
#include "capture/rings.h"

struct descriptor {
    int file;
    struct source *source; /* NULL for the sideband */
};

struct descriptors {
    struct capture_plan *plan;
    const struct rings *rings;
    int sample_program; /* attached to every source that takes one, or -1 */
    VECTOR(struct descriptor) all;
    struct intmap source_by_id;
};

/* The sideband starts at once, and the sources on descriptors_enable. */
MUST_USE struct error *descriptors_open_per_cpu(struct descriptors *descriptors);
/* Threads and children to come inherit them. The error's number tells a task that is gone (ESRCH)
 * from one that is forbidden (EACCES). */
MUST_USE struct error *descriptors_open_for_task(struct descriptors *descriptors, uint32_t tid,
                                                 bool is_sampled);
/* The sources that the other two leave out. */
MUST_USE struct error *descriptors_open_overhearing(struct descriptors *descriptors);
void descriptors_enable(const struct descriptors *descriptors, bool enabled);

struct event_totals {
    uint64_t lost_samples, lost_sideband; /* 0 before Linux 6.0 */
    uint64_t cpu_clock_ns;
};
struct event_totals descriptors_read(const struct descriptors *descriptors);

void descriptors_close(struct descriptors *descriptors);

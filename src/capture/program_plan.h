/* Works out which programs of bpf/programs/sampling.bpf.c a plan needs, with which settings. */
#pragma once

#include "bpf/bundle.h"
#include "capture/plan.h"

/* Loads them, attaches those that time waits, and sets the plan's routes. If that cannot be done,
 * returns NULL and changes nothing. */
struct bundle *program_plan_load(struct capture_plan *plan, size_t cpu_count,
                                 uint64_t *copy_ring_size);
/* Whether they would copy any of its stacks, if they could be loaded. */
bool program_plan_has_copies(const struct capture_plan *plan);
const char *program_for_source(const struct source *source);

/* Each thread's life as a run of phases, charged to stacks in microseconds.
 *
 * Context switches say exactly when each phase began. A wait is charged to the stack that the
 * thread left the CPU with, and time on the CPU to the stack of the timer's next sample. */
#pragma once

#include "capture/sleeper.h"
#include "recorder/worker.h"

/* Time whose stack is not known stands under one of these. */
#define MARKER_STARTING "[thread start]"
#define MARKER_UNSAMPLED "[on CPU between samples]"
#define MARKER_UNSEEN "[stack not seen]"
#define MARKER_SHORT "[short waits]"
#define MARKER_LOST "[lost]"

enum phase {
    PHASE_UNKNOWN, /* it has done nothing since it was found */
    PHASE_RUNNING,
    PHASE_BLOCKED,
    PHASE_RUNNABLE,
};

struct thread_time {
    uint32_t pid, tid, cpu;
    enum phase phase;
    uint64_t since;      /* what came before is charged, or is in `unsampled` */
    uint64_t wait_start; /* when it left the CPU */
    uint64_t read_at;    /* when `wait_node` was read from a sleeping thread, or 0 */
    uint64_t woken_at;   /* or 0 */
    uint64_t unsampled;  /* microseconds on the CPU since the timer's last sample */
    bool is_leaving;     /* the sample of a switch has come, and its record has not */
    /* Nodes of the current tally, or ROOT_NODE. */
    uint32_t wait_node, woken_node, cpu_node;
};

struct thread_times {
    bool counts_cpu;
    uint64_t min_block;
    struct intmap by_tid;
    struct sleeper_reader sleepers;
};

/* Replaces any thread of that id. */
struct thread_time *thread_time_begin(struct thread_times *times, const struct worker *worker,
                                      const struct event *event, enum phase phase);
/* Looks at a thread of PHASE_UNKNOWN, in case that it is asleep. */
void thread_time_inspect(struct thread_times *times, struct worker *worker,
                         struct thread_time *thread);
/* Charges what is left, and frees it. */
void thread_time_end(struct thread_times *times, struct worker *worker, struct thread_time *thread,
                     uint64_t time);

/* Each takes the event that says so. */
void thread_time_sampled(struct thread_times *times, struct worker *worker,
                         struct thread_time *thread, const struct event *event);
void thread_time_leaving(struct thread_times *times, struct worker *worker,
                         struct thread_time *thread, const struct event *event);
void thread_time_switched(struct thread_times *times, struct worker *worker,
                          struct thread_time *thread, const struct event *event);
/* If this ends a block that is long enough to show, returns its node, on which the caller may
 * build `woken_node`. */
uint32_t thread_time_woken(struct thread_times *times, struct worker *worker,
                           struct thread_time *thread, const struct event *event);

/* Charges every thread up to `time`, and carries its stacks over unless `next` is NULL. */
void thread_times_cut(struct thread_times *times, struct worker *worker, struct tally *next,
                      uint64_t time);
void thread_times_free(struct thread_times *times);

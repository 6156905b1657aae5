/* Times every wait in the kernel, and spends a stack on few. See event/wait_report.h.
 *
 * The stack is taken when the thread is back on a CPU. It is still the one that it left with, and
 * by then the wait's length is known. */
#pragma once

#include "bpf/programs/copying.h"

#define WAITING_ALLOWANCE share_of(25, 30 * MILLISECOND)
#define SHORTEST_LONG_WAIT (250 * MICROSECOND)
#define MOST_DOUBLINGS 11
#define TASK_DEAD 0x80

DEFINE_MAP(threads, HASH, uint64_t, struct thread_waits, 1);
/* The waits of threads that found no room in it. */
DEFINE_MAP(untimed, ARRAY, uint32_t, uint64_t, 1);

/* Not inlined, so that the entry takes none of the stack that copying needs. */
__noinline int scorch_add_thread(uint64_t task) {
    struct thread_waits fresh = {.report.task = task};
    return (int)bpf_map_update_elem(&threads, &task, &fresh, BPF_NOEXIST);
}

INLINE struct thread_waits *find_or_add(uint64_t task) {
    struct thread_waits *thread = bpf_map_lookup_elem(&threads, &task);
    if (thread)
        return thread;
    scorch_add_thread(task);
    return bpf_map_lookup_elem(&threads, &task);
}

INLINE bool tell(void *context, struct occasion *occasion, const struct thread_waits *thread,
                 enum wait_news news, enum relay_kind kind) {
    struct relay_note *note = &occasion->note;
    struct copy_plan plan = {};
    note->wait = thread->report;
    note->wait.news = news;
    note->wait.ended_at = occasion->now;
    note->weight = 1;
    if (kind == RELAY_WITH_STACKS && plan_copy(occasion, &plan))
        copy(occasion, &plan);
    bool was_taken = relay(context, note, kind);
    budget_charge(&occasion->cpu->waiting, cost_since(occasion, occasion->now));
    return was_taken;
}

/* 0, so that every wait is reported, until that gets too dear. */
INLINE uint64_t choose_long_wait(struct occasion *occasion) {
    struct cpu_state *cpu = occasion->cpu;
    uint64_t excess = budget_repay(&cpu->waiting, WAITING_ALLOWANCE, occasion->now) +
                      budget_repay(&cpu->copying, COPYING_ALLOWANCE, occasion->now);
    return excess ? SHORTEST_LONG_WAIT << smaller(excess / (2 * MILLISECOND), MOST_DOUBLINGS) : 0;
}

INLINE bool is_in_futex(void) {
#ifdef TARGET_X86_64
    return user_registers()->syscall == 202;
#else
    return user_registers()->others[7] == 98; /* x8 */
#endif
}

/* Forgets a wait that cannot be for a lock, and draws the lot for one that can. */
INLINE void sift_lock_wait(struct occasion *occasion, struct thread_waits *thread) {
    struct wait_report *report = &thread->report;
    occasion->cpu->spins_on = 0;
    if (report->woken_at || !(report->lock.kernel_lock || is_in_futex()))
        report->left_at = report->woken_at = 0;
    report->lock.certain_from = thread->long_wait;
    thread->next_pick[0] =
        larger(bpf_get_prandom_u32() % (thread->long_wait + 1), settings.min_block);
}

INLINE void leave(void *context, uint64_t task, bool was_preempted, uint32_t state) {
    struct occasion occasion = {};
    if (state & TASK_DEAD) {
        bpf_map_delete_elem(&threads, &task);
        return;
    }
    uint32_t global_tid = bpf_get_current_pid_tgid();
    if (!global_tid || !begin(&occasion))
        return;
    struct thread_waits *thread = find_or_add(task);
    if (!thread) {
        uint64_t *count = ONLY_VALUE(untimed);
        if (count && may_be_target(&occasion))
            __sync_fetch_and_add(count, 1);
        return;
    }
    thread->report.global_tid = global_tid;
    /* The sampler must know whose the entry is, in case that it never comes back. */
    if (!thread->is_known)
        thread->is_known =
            !may_be_target(&occasion) || tell(context, &occasion, thread, NEWS_RUNNING, RELAY_BARE);
    thread->report.left_at = occasion.now;
    thread->report.woken_at = was_preempted || !state ? occasion.now : 0;
    thread->long_wait = choose_long_wait(&occasion);
    if (settings.times_locks)
        sift_lock_wait(&occasion, thread);
}

INLINE uint64_t next_pick(struct thread_waits *thread, enum wait_pool pool) {
    if (!thread->next_pick[pool])
        thread->next_pick[pool] = 1 + bpf_get_prandom_u32() % (4 * thread->long_wait + 1);
    return thread->next_pick[pool];
}

/* Returns the point that it has reached, or 0. */
INLINE uint64_t add_to_pool(struct thread_waits *thread, enum wait_pool pool, uint64_t length) {
    uint64_t point = next_pick(thread, pool), total = thread->report.pooled[pool] += length;
    if (total < point)
        return 0;
    uint64_t step = 2 * thread->long_wait + bpf_get_prandom_u32() % (4 * thread->long_wait + 1);
    thread->next_pick[pool] = larger(point + step, total + 1);
    return point;
}

INLINE void end_wait(void *context, struct occasion *occasion, struct thread_waits *thread) {
    struct wait_report *report = &thread->report;
    uint64_t length = occasion->now - report->left_at;
    if (settings.times_locks && length < thread->next_pick[0])
        return;
    if (length < settings.min_block) {
        report->pooled[POOL_BRIEF] += length;
        return;
    }
    bool is_long = settings.times_locks || length >= thread->long_wait;
    if (!is_long) {
        uint64_t blocked = smaller(length, (report->woken_at ?: occasion->now) - report->left_at);
        report->picked[POOL_BLOCKED] = add_to_pool(thread, POOL_BLOCKED, blocked);
        report->picked[POOL_RUNNABLE] = add_to_pool(thread, POOL_RUNNABLE, length - blocked);
        if (!report->picked[POOL_BLOCKED] && !report->picked[POOL_RUNNABLE])
            return;
    }
    thread->is_outsider = !may_be_target(occasion);
    if (!thread->is_outsider &&
        !tell(context, occasion, thread, is_long ? NEWS_ENDED : NEWS_PICKED, RELAY_WITH_STACKS) &&
        is_long && !settings.times_locks)
        report->pooled[POOL_LOST] += length;
}

/* No lock is held here, so user memory can be read on any kernel. */
INLINE void resume(void *context, bool has_switched) {
    struct occasion occasion = {.may_read_user = true};
    uint32_t global_tid = bpf_get_current_pid_tgid();
    if (!has_switched || !global_tid || !begin(&occasion))
        return;
    struct thread_waits *thread = find_or_add(bpf_get_current_task());
    if (!thread || thread->has_exited)
        return;
    if (thread->report.left_at) {
        end_wait(context, &occasion, thread);
    } else if (!thread->is_known) {
        thread->report.global_tid = global_tid;
        thread->is_known = !may_be_target(&occasion) ||
                           tell(context, &occasion, thread, NEWS_ENDED, RELAY_WITH_STACKS);
    }
    thread->report.left_at = thread->report.woken_at = 0;
}

INLINE bool will_report(struct thread_waits *thread, uint64_t now) {
    uint64_t length = now - thread->report.left_at;
    if (settings.times_locks)
        return length >= thread->next_pick[0];
    return length >= settings.min_block &&
           (length >= thread->long_wait ||
            thread->report.pooled[POOL_BLOCKED] + length >= next_pick(thread, POOL_BLOCKED));
}

INLINE void wake(void *context, uint64_t task, bool tells_waker) {
    struct occasion occasion = {.may_read_user = settings.reads_safely_in_kernel};
    if (!begin(&occasion))
        return;
    struct thread_waits *thread = find_or_add(task);
    if (!thread || thread->report.woken_at || (thread->is_known && !thread->report.left_at))
        return;
    thread->report.woken_at = occasion.now;
    if (!tells_waker || thread->is_outsider || !will_report(thread, occasion.now))
        return;
    occasion.may_read_user &= may_be_target(&occasion);
    tell(context, &occasion, thread, NEWS_WAKER, RELAY_WITH_STACKS);
}

INLINE void finish(void *context) {
    struct occasion occasion = {};
    uint64_t task = bpf_get_current_task();
    struct thread_waits *thread = bpf_map_lookup_elem(&threads, &task);
    if (!thread || !begin(&occasion))
        return;
    thread->has_exited = true;
    if (may_be_target(&occasion))
        tell(context, &occasion, thread, NEWS_RUNNING, RELAY_BARE);
}

/* Adds the running thread's pools to the note of a timer. False if its wait has yet to be ended. */
INLINE bool note_running(struct relay_note *note) {
    uint64_t task = bpf_get_current_task();
    const struct thread_waits *thread = bpf_map_lookup_elem(&threads, &task);
    if (thread)
        note->wait = thread->report;
    note->wait.news = NEWS_RUNNING;
    return !note->wait.left_at;
}

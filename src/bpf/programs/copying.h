/* Copies what the kernel's dump would miss: the rest of a deep stack, a thread's other stack, and
 * an interpreter's frames. That is exact, as the thread stands still meanwhile. */
#pragma once

#include "bpf/programs/frame_probes.h"
#include "bpf/programs/go_threads.h"
#include "bpf/programs/signal_frames.h"
#include "bpf/programs/stack_tops.h"

/* Where every hit of a probe is taken, a script's frames may cost a few times what the hit does. */
#define FREE_TIME_AT_A_PROBE (25 * MICROSECOND)

struct copy_plan {
    const struct probe_binding *probe;
    uint64_t sp;
    struct thread_stacks stacks; /* `top` is 0 if the dump will do */
};

__noinline int scorch_find_stacks(uint32_t key, bool is_main_thread, uint64_t sp,
                                  struct thread_stacks *stacks) {
    if (!stacks)
        return 0;
    struct signal_stack signal = current_signal_stack();
    if (sp - signal.start < signal.size) {
        uint64_t interrupted = scorch_interrupted_sp(signal.start, signal.size);
        stacks->top = signal.start + signal.size;
        stacks->other.start = interrupted;
        if (interrupted)
            stacks->other_top = scorch_stack_top(key, is_main_thread, interrupted)
                                    ?: interrupted + settings.dump_size;
    } else if (!find_go_stacks(key, stacks)) {
        stacks->top = scorch_stack_top(key, is_main_thread, sp);
    }
    if (!is_in_reach(stacks->top, sp) || scorch_dump_reaches(sp, stacks->top))
        stacks->top = 0;
    return 0;
}

/* Returns whether there is anything to copy. */
INLINE bool plan_copy(struct occasion *occasion, struct copy_plan *plan) {
    if (!settings.copy_ring_size || !occasion->may_read_user)
        return false;
    const uint32_t *key = &occasion->note.thread_key;
    plan->sp = user_registers()->sp;
    const struct probe_binding *binding = find_probe(&occasion->note);
    plan->probe = binding && binding->id ? binding : NULL;
    scorch_find_stacks(*key, *key == occasion->note.process_key, plan->sp, &plan->stacks);
    return plan->probe || plan->stacks.top || plan->stacks.other_top;
}

/* Returns whether to go on. */
__noinline int scorch_copy_page(uint64_t time, uint64_t sp, uint64_t address, uint32_t thread_key,
                                const struct other_stack_place *other) {
    if (!is_readable(address))
        return true;
    struct copied_page *page = bpf_ringbuf_reserve(&copies, sizeof(*page), 0);
    if (!page)
        return false;
    page->time = time;
    page->sp = sp;
    page->address = address;
    page->thread_key = thread_key;
    page->other = other ? *other : (struct other_stack_place){};
    if (bpf_probe_read_user(page->bytes, STACK_PAGE_SIZE, (const void *)address))
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    return true;
}

/* Up to `end`. `other` is NULL for the stack that the thread is on. */
__noinline int scorch_copy_stack(uint64_t time, uint64_t sp, uint64_t end, uint32_t thread_key,
                                 const struct other_stack_place *other) {
    uint64_t address = (other ? other->start : sp) & -(uint64_t)STACK_PAGE_SIZE;
#pragma nounroll
    for (uint64_t at = 0; at <= LARGEST_STACK_COPY / STACK_PAGE_SIZE; at++) {
        if (address >= end || !scorch_copy_page(time, sp, address, thread_key, other))
            break;
        address += STACK_PAGE_SIZE;
    }
    return 0;
}

INLINE uint64_t full_quarters(void) {
    return 4 * bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA) / settings.copy_ring_size;
}

/* Wakes the sampler once the ring is a quarter full. Returns whether it is half full. */
__noinline int scorch_ring_bell(void) {
    uint64_t quarters = full_quarters();
    void *bell = quarters ? bpf_ringbuf_reserve(&copies, sizeof(uint64_t), 0) : NULL;
    if (bell)
        bpf_ringbuf_discard(bell, BPF_RB_FORCE_WAKEUP);
    return quarters > 1;
}

/* Charges all since the occasion began, and more if the sampler is behind. */
INLINE void copy(struct occasion *occasion, const struct copy_plan *plan) {
    const struct thread_stacks *stacks = &plan->stacks;
    uint64_t now = occasion->note.copy_time = occasion->now;
    uint32_t key = occasion->note.thread_key;
    if (plan->probe)
        scorch_run_probe(now, plan->sp, key, plan->probe);
    scorch_copy_stack(now, plan->sp, stacks->top, key, NULL);
    scorch_copy_stack(now, plan->sp, stacks->other_top, key, &stacks->other);
    uint32_t doublings = scorch_ring_bell() ? 4 : 0;
    budget_charge(&occasion->cpu->copying, cost_since(occasion, now) << doublings);
}

/* For a sample that cannot be left out: copies while the budget lasts. A thread with a frame probe
 * gets `free_time` on top of it. */
INLINE void copy_if_affordable(struct occasion *occasion, uint64_t free_time) {
    struct copy_plan plan = {};
    struct budget *budget = &occasion->cpu->copying;
    if (budget_repay(budget, COPYING_ALLOWANCE, occasion->now)) {
        if (settings.copy_ring_size && find_probe(&occasion->note))
            scorch_skip_probe(occasion->now, occasion->note.thread_key);
        return;
    }
    if (plan_copy(occasion, &plan))
        copy(occasion, &plan);
    else
        budget->debt += smaller(bpf_ktime_get_ns() - occasion->now, LARGEST_COST);
    if (plan.probe)
        budget->debt -= smaller(budget->debt, free_time);
}

/* For one that can: copies, and returns how many it stands for, or 0 if it is to be skipped. */
INLINE uint32_t copy_or_skip(struct occasion *occasion) {
    struct copy_plan plan = {};
    struct budget *budget = &occasion->cpu->copying;
    bool must_copy = plan_copy(occasion, &plan);
    if (!must_copy && !settings.thins_evenly) {
        budget_repay(budget, COPYING_ALLOWANCE, occasion->now);
        budget->debt += smaller(bpf_ktime_get_ns() - occasion->now, LARGEST_COST);
        return 1;
    }
    /* A burst of deep stacks fills the ring long before it runs up a debt, and a full ring would
     * cut them short. */
    uint64_t quarters = settings.copy_ring_size ? full_quarters() : 0;
    budget->smallest_block = quarters > 2 ? 64 : quarters > 1 ? 8 : 1;
    uint32_t weight = budget_admit(budget, COPYING_ALLOWANCE, occasion->now);
    if (weight && must_copy)
        copy(occasion, &plan);
    return weight;
}

/* Finds the two stacks of a thread of Go's: see unwind/go.h.
 *
 * The runtime has a `g` for each stack and an `m` for each thread. They point at each other, which
 * is how they are told from any other program's data. */
#pragma once

#include "bpf/programs/budget.h"
#include "event/other_stack.h"

#define GO_THREAD_LIMIT 4096
/* Less of a system stack is in use under a goroutine, unless C has called back. */
#define IDLE_SYSTEM_STACK 224
/* Before Go 1.21, the top of a stack that C made is only a guess. */
#define LEAST_SYSTEM_COPY 8192

/* By the thread's key: one of its g's, for when C code has put something else in the register. */
DEFINE_MAP(go_threads, LRU_HASH, uint32_t, uint64_t, GO_THREAD_LIMIT);

struct thread_stacks {
    uint64_t top; /* of the one that it is on, or 0 */
    struct other_stack_place other;
    uint64_t other_top; /* or 0 */
};

/* The start of a g. From Go 1.25 on, G_LINK comes a word earlier, and so does most of an m. */
struct go_g {
    uint64_t low, high, unused[4], m, sp, pc;
};
enum { G_LINK = 96, M_SIGNAL_G = 80, M_CURRENT_G = 192 };

INLINE uint64_t m_of(uint64_t g) {
    return g % 8 || g < 1 << 16 ? 0 : read_user_word(g + offsetof(struct go_g, m));
}

INLINE bool read_g(struct go_g *into, uint64_t g, uint64_t m) {
    return g && !bpf_probe_read_user(into, sizeof(*into), (const void *)g) && into->m == m;
}

INLINE bool holds(const struct go_g *g, uint64_t sp) {
    return sp - g->low < g->high - g->low;
}

/* Returns the g of the system stack if `g` is one of this thread's, and else 0. */
__noinline uint64_t scorch_try_g(uint64_t g, uint64_t sp, struct thread_stacks *stacks) {
    if (!stacks)
        return 0;
    struct go_g read;
    uint64_t m = m_of(g), system = m % 8 || m < 1 << 16 ? 0 : read_user_word(m);
    if (!read_g(&read, system, m))
        return 0;
    uint64_t system_sp = read.sp, system_top = read.high;
    bool is_on_system = holds(&read, sp);
    stacks->top = is_on_system ? system_top : 0;
    uint64_t shift = m_of(read_user_word(m + M_SIGNAL_G - 8)) == m ? 8 : 0;
    uint64_t current = read_user_word(m + M_CURRENT_G - shift);
    if (!read_g(&read, current, m))
        return is_on_system ? system : 0;
    if (holds(&read, sp)) {
        stacks->top = read.high;
        if (system_top - system_sp > IDLE_SYSTEM_STACK) {
            stacks->other = (struct other_stack_place){system_sp, {system_sp}};
            stacks->other_top = larger(system_top, system_sp + LEAST_SYSTEM_COPY);
        }
        return system;
    }
    if (is_on_system && holds(&read, read.sp)) {
        uint64_t link = read_user_word(current + G_LINK - shift);
        stacks->other = (struct other_stack_place){read.sp, {system_sp, read.pc, link}};
        stacks->other_top = read.high;
    }
    return is_on_system ? system : 0;
}

/* Where Go saves the g across calls into C, unless the program has other thread-local data. */
INLINE uint64_t saved_g(void) {
    uint64_t thread = current_thread_record();
#ifdef TARGET_X86_64
    return thread ? read_user_word(thread - 8) : 0;
#else
    return thread ? read_user_word(thread + 16) : 0;
#endif
}

/* Returns whether the thread is Go's. */
INLINE bool find_go_stacks(uint32_t key, struct thread_stacks *stacks) {
    const struct saved_registers *registers = user_registers();
#ifdef TARGET_X86_64
    uint64_t in_register = registers->before_result[1]; /* r14 */
#else
    uint64_t in_register = registers->others[27]; /* x28 */
#endif
    const uint64_t *known = bpf_map_lookup_elem(&go_threads, &key);
    uint64_t system = known ? scorch_try_g(*known, registers->sp, stacks) : 0;
    system = system ?: scorch_try_g(in_register, registers->sp, stacks);
    system = system ?: scorch_try_g(saved_g(), registers->sp, stacks);
    if (system && (!known || *known != system))
        bpf_map_update_elem(&go_threads, &key, &system, BPF_ANY);
    return system != 0;
}

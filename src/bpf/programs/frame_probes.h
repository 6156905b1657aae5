/* Runs the current thread's frame probe, and puts its output in the ring of copies. */
#pragma once

#include "bpf/programs/task_fields.h"
#include "event/probe_machine.h"

#define BINDING_LIMIT 4096
#define STEPS_AT_ONCE 256
/* A timer can interrupt another of our programs. */
#define RUNS_AT_ONCE 2

struct probe_run {
    uint64_t owner; /* its sample's time, or 0 if it is free */
    uint64_t used;  /* of the page's bytes */
    struct probe_machine machine;
    struct copied_page page;
};

DEFINE_MAP(probe_bindings, LRU_HASH, uint64_t, struct probe_binding, BINDING_LIMIT);
DEFINE_MAP(probe_programs, ARRAY, uint32_t, struct probe_program, PROBE_PROGRAM_LIMIT);
DEFINE_MAP(probe_runs, PERCPU_ARRAY, uint32_t, struct probe_run, RUNS_AT_ONCE);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} copies SEC(".maps");

/* An address of the kernel's is refused without a fault. */
INLINE const void *unless_null(uint64_t address) {
    return (const void *)(address < PROBE_LOWEST_ADDRESS ? UINT64_C(0xffff800000000000) : address);
}

PROBE_INLINE bool probe_copy_memory(void *context, void *into, uint64_t size, uint64_t address) {
    return !bpf_probe_read_user(into, size, unless_null(address));
}

PROBE_INLINE uint64_t probe_copy_text(void *context, void *into, uint64_t address) {
    long size = bpf_probe_read_user_str(into, PROBE_TEXT_LIMIT + 1, unless_null(address));
    return size > 0 ? size : 0;
}

PROBE_INLINE void probe_copy_words(void *into, uint64_t size, const uint64_t *words) {
    bpf_probe_read_kernel(into, size, words);
}

INLINE struct probe_binding *binding_of(uint64_t key) {
    return bpf_map_lookup_elem(&probe_bindings, &key);
}

/* Returns the key that the thread's binding has, if it has one.
 *
 * A fork keeps its parent's thread pointer, and an exec draws a new one. So under that key a
 * process's probe serves its forks, and theirs, from their first sample on. */
__noinline uint64_t scorch_binding_key(uint32_t process_key, uint32_t thread_key) {
    uint64_t of_thread = BINDING_OF_THREAD | thread_key;
    uint64_t of_process = BINDING_OF_PROCESS | process_key;
    if (binding_of(of_thread))
        return of_thread;
    struct probe_binding *binding = binding_of(of_process);
    if (thread_key != process_key || (binding && binding->serves_forks))
        return of_process;
    uint64_t of_forks = current_thread_record() & ~(BINDING_OF_THREAD | BINDING_OF_PROCESS);
    if (!binding)
        return of_forks ?: of_process;
    if (of_forks) {
        binding->serves_forks = true;
        bpf_map_update_elem(&probe_bindings, &of_forks, binding, BPF_ANY);
    }
    return of_process;
}

INLINE const struct probe_binding *find_probe(const struct relay_note *note) {
    return binding_of(scorch_binding_key(note->process_key, note->thread_key));
}

/* Returns an enum probe_end. */
__noinline int scorch_probe_step(struct probe_run *run, const struct probe_program *program) {
    if (!run || !program)
        return PROBE_FAILED;
    uint64_t used = run->used;
    if (used > STACK_PAGE_SIZE - PROBE_LARGEST_RECORD)
        return PROBE_FAILED;
    int end = probe_take_step(&run->machine, program, run->page.bytes + used, NULL);
    run->page.probe_end = end;
    run->used += run->machine.emitted;
    return end;
}

/* Returns whether there was room. */
__noinline int scorch_probe_flush(struct probe_run *run) {
    if (!run)
        return false;
    uint64_t used = run->used;
    run->used = 0;
    return used <= STACK_PAGE_SIZE &&
           !bpf_ringbuf_output(&copies, &run->page, offsetof(struct copied_page, bytes) + used,
                               BPF_RB_NO_WAKEUP);
}

/* Returns whether to go on. A uprobe's program can be preempted, and lose its run to another. */
__noinline int scorch_probe_steps(struct probe_run *run, const struct probe_program *program,
                                  uint64_t owner) {
    if (!run || !program)
        return false;
#pragma nounroll
    for (uint64_t at = 0; at < STEPS_AT_ONCE; at++) {
        if (scorch_probe_step(run, program) != PROBE_RUNNING ||
            run->used > STACK_PAGE_SIZE - PROBE_LARGEST_RECORD)
            return run->owner == owner && scorch_probe_flush(run) &&
                   run->page.probe_end == PROBE_RUNNING;
    }
    return true;
}

INLINE struct probe_run *claim_run(uint64_t owner) {
    struct probe_run *run = ONLY_VALUE(probe_runs);
    if (run && run->owner)
        run = bpf_map_lookup_elem(&probe_runs, &(uint32_t){RUNS_AT_ONCE - 1});
    if (!run || run->owner)
        return NULL;
    *(volatile uint64_t *)&run->owner = owner;
    asm volatile("" ::: "memory");
    return run;
}

INLINE void start_machine(struct probe_machine *machine, const struct probe_binding *binding) {
    const struct saved_registers *registers = user_registers();
    uint64_t *words = machine->words;
    /* A read that fails clears them in one call, where memset is an instruction for each. */
    probe_copy_memory(NULL, words, sizeof(machine->words), 0);
    __builtin_memcpy(&words[PROBE_ARGUMENT], binding->arguments, sizeof(binding->arguments));
    words[PROBE_THREAD_POINTER] = current_thread_record();
    words[PROBE_SP] = registers->sp;
    words[PROBE_PC] = registers->pc;
#ifdef TARGET_X86_64
    words[PROBE_FP] = registers->before_result[4]; /* rbp */
    words[PROBE_LAST_SAVED] = registers->before_result[0];
#else
    words[PROBE_FP] = registers->others[28]; /* x29 */
    words[PROBE_LAST_SAVED] = registers->others[27];
#endif
    machine->next = machine->spent = 0;
}

/* An empty output, so that the sample cannot be taken for that of an earlier one. */
__noinline int scorch_skip_probe(uint64_t time, uint32_t thread_key) {
    struct copied_page *page = bpf_ringbuf_reserve(&copies, offsetof(struct copied_page, bytes), 0);
    if (!page)
        return 0;
    page->time = time;
    page->sp = 0;
    page->thread_key = thread_key;
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    return 0;
}

__noinline int scorch_run_probe(uint64_t time, uint64_t sp, uint32_t thread_key,
                                const struct probe_binding *binding) {
    if (!binding)
        return 0;
    const struct probe_program *program =
        bpf_map_lookup_elem(&probe_programs, &(uint32_t){binding->program});
    struct probe_run *run = program ? claim_run(time) : NULL;
    if (!run)
        return 0;
    start_machine(&run->machine, binding);
    run->page.time = time;
    run->page.sp = sp;
    run->page.thread_key = thread_key;
    *(uint64_t *)run->page.bytes = binding->id;
    run->used = sizeof(binding->id);
    /* A turn ends early only with a full page, which has taken more fuel than a whole turn. */
#pragma nounroll
    for (uint64_t at = 0; at <= PROBE_FUEL / STEPS_AT_ONCE; at++) {
        if (!scorch_probe_steps(run, program, time))
            break;
    }
    run->owner = 0;
    return 0;
}

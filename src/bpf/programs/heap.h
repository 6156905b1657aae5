/* Runs at each probe of -e heap, and lets through only the calls that are sampled, and the frees of
 * their blocks. See bpf/heap_gate.h and event/heap_report.h. */
#pragma once

#include "bpf/programs/copying.h"
#include "bpf/programs/go_spans.h"

#define HEAP_ALLOWANCE share_of(25, 50 * MILLISECOND)
/* Each such step of debt doubles the interval. */
#define HEAP_DEBT_STEP (2 * MILLISECOND)
/* What a sample costs scorch. */
#define HEAP_UNWINDING_COST (25 * MICROSECOND)
/* More than the deepest copy takes: the program was preempted. */
#define HEAP_LARGEST_COST (400 * MICROSECOND)
#define RETURN_ADDRESS_BITS 0xfff

/* It takes the place of the note's wait_report. */
typedef struct heap_report __attribute__((may_alias)) noted_report;
_Static_assert(sizeof(struct heap_report) <= sizeof(struct wait_report), "it has to fit");

struct heap_thread {
    struct byte_sampler sampler;
    uint64_t calls;
    uint64_t latest_sp, latest_entry; /* of its latest call, until that is seen to return */
    uint64_t latest_return;
};

/* A call whose result is wanted. */
struct awaited_call {
    uint64_t old_address; /* what it may move, if that is followed */
    uint64_t size;
    uint64_t result_address; /* where posix_memalign stores */
    uint8_t role, is_sampled, padding[6];
};

struct heap_key {
    uint64_t process, address;
};

/* Their sizes are set when they are loaded. Calls go by their sp, as fibers change threads. */
DEFINE_MAP(heap_gate, ARRAY, uint32_t, struct heap_gate, 1);
DEFINE_MAP(heap_threads, LRU_HASH, uint32_t, struct heap_thread, 1);
DEFINE_MAP(heap_calls, LRU_HASH, struct heap_key, struct awaited_call, 1);
DEFINE_MAP(heap_blocks, HASH, struct heap_key, uint8_t, 1);

#ifdef TARGET_X86_64
#define SECOND_ARGUMENT(registers) ((registers)->before_argument[2])
#define THIRD_ARGUMENT(registers) ((registers)->before_argument[1])
#define FOURTH_ARGUMENT(registers) ((registers)->before_argument[0])
#define GO_SECOND_ARGUMENT(registers) ((registers)->before_result[5])
#define GO_THIRD_ARGUMENT(registers) ((registers)->before_argument[0])
#define RETURN_ADDRESS(registers) read_user_word((registers)->sp)
#else
#define SECOND_ARGUMENT(registers) ((registers)->others[0])
#define THIRD_ARGUMENT(registers) ((registers)->others[1])
#define FOURTH_ARGUMENT(registers) ((registers)->others[2])
#define GO_SECOND_ARGUMENT(registers) ((registers)->others[0])
#define GO_THIRD_ARGUMENT(registers) ((registers)->others[1])
#define RETURN_ADDRESS(registers) ((registers)->others[29])
#endif
#define GO_FIRST_ARGUMENT(registers) ((registers)->result)

INLINE struct heap_key key_of(uint64_t address) {
    return (struct heap_key){bpf_get_current_pid_tgid() >> 32, address};
}

__noinline int scorch_add_heap_thread(uint32_t tid) {
    struct heap_thread thread = {.sampler.randomness = bpf_ktime_get_ns() * bpf_get_prandom_u32()};
    return (int)bpf_map_update_elem(&heap_threads, &tid, &thread, BPF_NOEXIST);
}

INLINE struct heap_thread *current_heap_thread(void) {
    uint32_t tid = bpf_get_current_pid_tgid();
    struct heap_thread *thread = bpf_map_lookup_elem(&heap_threads, &tid);
    if (thread)
        return thread;
    scorch_add_heap_thread(tid);
    return bpf_map_lookup_elem(&heap_threads, &tid);
}

/* These return whether they found the block, or room for it. */

__noinline int scorch_forget_block(uint64_t address) {
    struct heap_key key = key_of(address);
    return bpf_map_lookup_elem(&heap_blocks, &key) && !bpf_map_delete_elem(&heap_blocks, &key);
}

__noinline int scorch_follow_block(uint64_t address) {
    struct heap_key key = key_of(address);
    return !bpf_map_update_elem(&heap_blocks, &key, &(uint8_t){0}, BPF_ANY);
}

__noinline int scorch_await(uint64_t sp, uint64_t old_address, uint64_t size,
                            uint64_t result_address, uint32_t role_and_sampled) {
    struct heap_key key = key_of(sp);
    struct awaited_call call = {old_address, size, result_address, role_and_sampled & ROLE_BITS,
                                role_and_sampled > ROLE_BITS};
    return (int)bpf_map_update_elem(&heap_calls, &key, &call, BPF_ANY);
}

/* Copies it out. A call that threw leaves one behind, so each entry takes what it finds too. */
__noinline int scorch_take_awaited(uint64_t sp, struct awaited_call *into) {
    struct heap_key key = key_of(sp);
    const struct awaited_call *call = bpf_map_lookup_elem(&heap_calls, &key);
    if (!call)
        return false;
    if (into)
        *into = *call;
    bpf_map_delete_elem(&heap_calls, &key);
    return true;
}

INLINE noted_report *report_of(struct occasion *occasion) {
    return (noted_report *)&occasion->note.wait;
}

INLINE bool send_report(void *context, struct occasion *occasion, enum relay_kind kind) {
    uint64_t index = (uint64_t)bpf_get_smp_processor_id() * RELAY_KINDS + kind;
    occasion->note.weight = 1;
    return !bpf_perf_event_output(context, &relays, index, &occasion->note,
                                  offsetof(struct relay_note, wait) + sizeof(struct heap_report));
}

/* The other fields are as the caller has left them. */
INLINE void send_bare(void *context, struct occasion *occasion, enum heap_news news,
                      uint64_t address) {
    report_of(occasion)->news = news;
    report_of(occasion)->address = address;
    if (begin(occasion) && may_be_target(occasion))
        send_report(context, occasion, RELAY_BARE);
}

__noinline uint64_t scorch_take_bytes(struct byte_sampler *sampler, uint64_t bytes,
                                      uint64_t interval) {
    return sampler ? byte_sampler_take(sampler, bytes, interval) : 0;
}

/* Returns whether it was sampled, with the report that the caller has begun. */
INLINE bool offer(void *context, struct occasion *occasion, const struct heap_gate *gate,
                  struct heap_thread *thread, uint64_t bytes) {
    noted_report *report = report_of(occasion);
    thread->calls++;
    if (bytes < thread->sampler.to_point && bytes < gate->interval) {
        thread->sampler.to_point -= bytes;
        return false;
    }
    if (!begin(occasion) || !may_be_target(occasion))
        return false;
    uint64_t excess = budget_repay(&occasion->cpu->sampling, HEAP_ALLOWANCE, occasion->now);
    report->stretch = smaller(excess ? 1 + excess / HEAP_DEBT_STEP : 0, gate->longest_stretch);
    report->weight = scorch_take_bytes(&thread->sampler, bytes, gate->interval << report->stretch);
    if (!report->weight)
        return false;
    report->calls = thread->calls;
    thread->calls = 0;
    /* Where the interval can grow, that bounds the copies too. */
    struct copy_plan plan = {};
    if ((gate->longest_stretch ||
         !budget_repay(&occasion->cpu->copying, COPYING_ALLOWANCE, occasion->now)) &&
        plan_copy(occasion, &plan))
        copy(occasion, &plan);
    bool is_sent = send_report(context, occasion, RELAY_WITH_STACKS);
    uint64_t cost = smaller(bpf_ktime_get_ns() - occasion->now, HEAP_LARGEST_COST);
    budget_charge(&occasion->cpu->sampling, (cost + HEAP_UNWINDING_COST) << occasion->pressure);
    return is_sent;
}

/* As a branch of x86-64 tests the flags. */
INLINE bool condition_holds(uint32_t condition, uint64_t flags) {
    enum { ALWAYS = 16 };
    uint64_t carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
    uint64_t sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
    uint64_t outcomes = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                        parity << 5 | less << 6 | (less | zero) << 7;
    return condition == ALWAYS || (outcomes >> condition / 2 ^ condition) & 1;
}

/* The verifier allows only fixed offsets into a program's own copy of the registers. */
INLINE uint64_t saved_register(uint64_t word) {
    enum { ZERO = 31 };
    uint64_t value = 0;
    if (word != ZERO)
        bpf_probe_read_kernel(&value, sizeof(value), (const uint64_t *)user_registers() + word);
    return value;
}

INLINE void leave_allocator(const struct saved_registers *registers, struct occasion *occasion,
                            uint32_t tag) {
    enum { FRAME_POINTER = 4 };
    void *context = (void *)registers;
    if (!condition_holds(tag >> EXIT_CONDITION & 31, registers->flags))
        return;
    uint64_t sp = (tag >> EXIT_FROM_FP & 1 ? saved_register(FRAME_POINTER) : registers->sp) +
                  (tag >> EXIT_SP_WORDS) * sizeof(uint64_t);
    uint32_t tid = bpf_get_current_pid_tgid();
    struct heap_thread *thread = bpf_map_lookup_elem(&heap_threads, &tid);
    if (thread && thread->latest_sp == sp)
        thread->latest_sp = 0;
    struct awaited_call call = {};
    if (!scorch_take_awaited(sp, &call))
        return;
    uint64_t result = saved_register(tag >> EXIT_RESULT & 31);
    bool is_mapping = call.role == ROLE_MMAP || call.role == ROLE_MREMAP;
    if (call.role == ROLE_POSIX_MEMALIGN)
        result = (uint32_t)result ? 0 : read_user_word(call.result_address);
    else if (is_mapping && (int64_t)result < 0)
        result = 0;
    noted_report *report = report_of(occasion);
    if (call.role == ROLE_MREMAP) {
        report->old_address = call.old_address;
        report->size = call.size;
        if (result)
            send_bare(context, occasion, HEAP_REMAPPED, result);
        return;
    }
    if (!result && call.size && call.old_address && scorch_follow_block(call.old_address))
        send_bare(context, occasion, HEAP_RESTORED, call.old_address);
    if (!call.is_sampled)
        return;
    report->sp = sp;
    report->flags = !result || is_mapping || scorch_follow_block(result) ? 0 : HEAP_IS_UNFOLLOWED;
    send_bare(context, occasion, HEAP_RETURNED, result);
}

/* Whether the thread's latest call has jumped here, as realloc of nothing does to malloc. */
INLINE bool note_entry(const struct saved_registers *registers, struct heap_thread *thread) {
    uint32_t return_bits = RETURN_ADDRESS(registers) & RETURN_ADDRESS_BITS;
    if (thread->latest_sp == registers->sp && thread->latest_return == return_bits &&
        thread->latest_entry != registers->pc)
        return true;
    thread->latest_sp = registers->sp;
    thread->latest_return = return_bits;
    thread->latest_entry = registers->pc;
    return false;
}

INLINE bool is_growing_stack(const struct saved_registers *registers, uint32_t tag) {
    enum { BELOW_OR_EQUAL = 6 };
    return tag & ROLE_AT_STACK_CHECK && condition_holds(BELOW_OR_EQUAL, registers->flags);
}

INLINE uint64_t go_sampling_rate(uint32_t tag) {
    const struct heap_gate *gate = ONLY_VALUE(heap_gate);
    uint64_t index = (tag >> GO_RATE_INDEX) % GO_RATE_LIMIT;
    return gate ? read_user_word(user_registers()->pc + gate->to_go_rate[index]) : 0;
}

/* Begins the report of an allocation, and returns the bytes that it stands for before sampling. */
__noinline uint64_t scorch_read_request(uint32_t tag, struct heap_report *report) {
    enum { GO_PAGE = 8192 };
    const struct saved_registers *registers = user_registers();
    if (!report)
        return 0;
    uint64_t first = registers->argument, second = SECOND_ARGUMENT(registers);
    uint64_t third = THIRD_ARGUMENT(registers), fourth = FOURTH_ARGUMENT(registers);
    uint64_t go_first = GO_FIRST_ARGUMENT(registers), go_second = GO_SECOND_ARGUMENT(registers);
    /* The verifier allows only fixed offsets into the registers. */
    __asm__ volatile("" : "+r"(first), "+r"(second), "+r"(third), "+r"(fourth));
    __asm__ volatile("" : "+r"(go_first), "+r"(go_second));
    report->news = HEAP_NEW_BLOCK;
    switch (tag & ROLE_BITS) {
    case ROLE_MALLOC:
        return report->size = first;
    case ROLE_CALLOC:
        return report->size = first * second;
    case ROLE_POSIX_MEMALIGN:
        return report->size = third;
    case ROLE_MMAP:
        report->news = HEAP_NEW_MAPPING;
        return report->size = heap_follows_mapping(second, third, fourth) ? second : 0;
    case ROLE_JAVA_BUFFER:
    case ROLE_JAVA_OUTSIDE:
        report->news = HEAP_NEW_JAVA;
        report->address = first;
        report->size = (tag & ROLE_BITS) == ROLE_JAVA_BUFFER ? fourth : third;
        return third;
    case ROLE_GO_LARGE:
        report->news = HEAP_NEW_GO;
        return report->size = (go_second + GO_PAGE - 1) & -(uint64_t)GO_PAGE;
    case ROLE_GO_SAMPLED:
        report->news = HEAP_NEW_GO;
        report->address = go_sampling_rate(tag);
        report->size = GO_THIRD_ARGUMENT(registers);
        return report->address ? larger(report->size, report->address) : 0;
    case ROLE_GO_REFILL: {
        struct go_usage usage = go_refill(go_first, (uint8_t)go_second, tag);
        report->news = HEAP_NEW_GO;
        report->size = usage.object_size;
        return usage.bytes;
    }
    default:
        return report->size = second;
    }
}

INLINE void allocate(const struct saved_registers *registers, struct occasion *occasion,
                     const struct heap_gate *gate, uint32_t tag) {
    void *context = (void *)registers;
    uint32_t role = tag & ROLE_BITS;
    struct heap_thread *thread = current_heap_thread();
    if (!thread)
        return;
    noted_report *report = report_of(occasion);
    report->sp = thread->latest_sp;
    report->outer_return = thread->latest_return;
    if (role < ROLE_FREE && note_entry(registers, thread))
        return;
    bool has_exits = role <= ROLE_MMAP && tag & ROLE_HAS_EXITS;
    if (has_exits)
        scorch_take_awaited(registers->sp, NULL);
    uint64_t released = 0;
    if (role == ROLE_REALLOC && scorch_forget_block(registers->argument)) {
        released = registers->argument;
        send_bare(context, occasion, HEAP_RELEASED, released);
    }
    uint64_t bytes = scorch_read_request(tag, (struct heap_report *)report);
    report->flags = has_exits ? HEAP_AWAITS_RETURN : HEAP_IS_UNFOLLOWED;
    bool is_sampled = offer(context, occasion, gate, thread, bytes);
    if (has_exits && (is_sampled || released))
        scorch_await(registers->sp, released, report->size, registers->argument,
                     role | (is_sampled ? ROLE_BITS + 1 : 0));
}

/* A 0 would take the event away from everyone else who listens to it. */
SEC("uprobe")
int scorch_heap(struct saved_registers *registers) {
    const struct heap_gate *gate = ONLY_VALUE(heap_gate);
    if (!gate)
        return 1;
    uint64_t lane = bpf_get_attach_cookie(registers) % HEAP_LANES;
    uint32_t tag = gate->roles[lane][registers->pc % HEAP_PLACES], role = tag & ROLE_BITS;
    if (role == ROLE_FREE && !scorch_forget_block(registers->argument))
        return 1;
    struct occasion occasion = {.may_read_user = true, .note.source = lane};
    if (role == ROLE_FREE || role == ROLE_MUNMAP) {
        report_of(&occasion)->size = SECOND_ARGUMENT(registers);
        send_bare(registers, &occasion, role == ROLE_FREE ? HEAP_RELEASED : HEAP_UNMAPPED,
                  registers->argument);
    } else if (role == ROLE_MREMAP) {
        scorch_await(registers->sp, registers->argument, THIRD_ARGUMENT(registers), 0, role);
    } else if (role == ROLE_EXIT) {
        leave_allocator(registers, &occasion, tag);
    } else if (role >= ROLE_GO_REFILL && is_growing_stack(registers, tag)) {
        return 1;
    } else if (role == ROLE_GO_FLUSH) {
        go_flush(GO_FIRST_ARGUMENT(registers), tag);
    } else if (role == ROLE_GO_CHECK_RATE) {
        if (!go_sampling_rate(tag))
            send_bare(registers, &occasion, HEAP_GO_STOPPED, 0);
    } else if (role != ROLE_NONE) {
        allocate(registers, &occasion, gate, tag);
    }
    return 1;
}

#include "capture/sample_program.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/bpf.h"
#include "capture/kernel_version.h"
#include "capture/perf_open.h"
#include "unwind/arch.h"

#define OUTSIDER_LIMIT 4096
#define DEEP_THREAD_LIMIT 1024
#define PROBED_THREAD_LIMIT 4096
#define LARGEST_COPY (UINT64_C(1) << 20)
/* With no top to go by, the stack ends where this many pages have failed to be read. */
#define MISSES_TO_GIVE_UP 6

enum { R0, R1, R2, R3, R4, R5, CONTEXT, ADDRESS, END, SCRATCH, FRAME };
enum {
    KEEP,
    DROP,
    TOP_UNKNOWN,
    MAIN_IS_DEEP,
    COPY,
    NEXT_PAGE,
    WAS_READ,
    ADVANCE,
    NEXT_FRAME,
    LAST_FRAME,
    FRAMES_DONE
};
/* Offsets in the program's frame. */
enum { TID = -8, PID = -4, SPARE = -16, PAGES_LEFT = -24, FILLED = -32 };

struct scratch {
    struct stack_page page;
    uint64_t misses_left; /* kept here, where the verifier does not follow each value */
};

static void emit_lookup(struct assembly *code, int map, int key) {
    bpf_set_map(code, R1, map);
    bpf_set_address(code, R2, FRAME, key);
    bpf_call(code, BPF_FUNC_map_lookup_elem);
}

/* Stores the ids as our PID namespace has them. */
static void emit_identify(struct assembly *code) {
    struct stat space;
    if (procfs_in_first_pid_namespace() || stat("/proc/self/ns/pid", &space) != 0) {
        bpf_call(code, BPF_FUNC_get_current_pid_tgid);
        bpf_store(code, FRAME, TID, R0);
        return;
    }
    enum { KERNEL_MINOR_BITS = 20 };
    bpf_set_wide(code, R1,
                 (uint64_t)major(space.st_dev) << KERNEL_MINOR_BITS | minor(space.st_dev));
    bpf_set_wide(code, R2, space.st_ino);
    bpf_set_address(code, R3, FRAME, TID);
    bpf_with_number(code, BPF_MOV, R4, sizeof(struct bpf_pidns_info));
    bpf_call(code, BPF_FUNC_get_ns_current_pid_tgid);
    bpf_jump_if_number(code, R0, BPF_JNE, 0, KEEP);
}

static void emit_probe(struct assembly *code, int32_t above_sp) {
    bpf_set_address(code, R1, FRAME, SPARE);
    bpf_with_number(code, BPF_MOV, R2, 1);
    bpf_set_address(code, R3, ADDRESS, above_sp);
    bpf_call(code, BPF_FUNC_probe_read_user);
}

static uint64_t lowest_main_stack(void) {
    uint64_t top = UINT64_C(1) << (64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0)));
    return top - MAIN_STACK_REGION;
}

static void emit_find_sp(struct assembly *code) {
    bpf_call(code, BPF_FUNC_get_current_task_btf);
    bpf_with_register(code, BPF_MOV, R1, R0);
    bpf_call(code, BPF_FUNC_task_pt_regs);
    bpf_load(code, BPF_DW, ADDRESS, R0, KERNEL_SP_OFFSET);
}

/* Sets SCRATCH, and stamps it with the time and the sp in ADDRESS. */
static void emit_begin_pages(struct assembly *code, const struct sample_program *program) {
    bpf_with_number(code, BPF_MOV, R1, 0);
    bpf_store(code, FRAME, SPARE, R1);
    emit_lookup(code, program->scratch, SPARE);
    bpf_jump_if_number(code, R0, BPF_JEQ, 0, KEEP);
    bpf_with_register(code, BPF_MOV, SCRATCH, R0);
    bpf_call(code, BPF_FUNC_ktime_get_ns);
    bpf_store(code, SCRATCH, offsetof(struct stack_page, time), R0);
    bpf_store(code, SCRATCH, offsetof(struct stack_page, sp), ADDRESS);
}

static void emit_output_page(struct assembly *code, const struct sample_program *program) {
    bpf_with_register(code, BPF_MOV, R1, CONTEXT);
    bpf_set_map(code, R2, program->outputs);
    bpf_set_wide(code, R3, BPF_F_CURRENT_CPU);
    bpf_with_register(code, BPF_MOV, R4, SCRATCH);
    bpf_with_number(code, BPF_MOV, R5, sizeof(struct stack_page));
    bpf_call(code, BPF_FUNC_perf_event_output);
}

/* Reads the word at ADDRESS plus a member of the frame_probe in END to R1; 0 if it cannot. */
static void emit_read_member(struct assembly *code, size_t member) {
    bpf_with_number(code, BPF_MOV, R2, sizeof(uint64_t));
    bpf_load(code, BPF_DW, R3, END, (int)member);
    bpf_with_register(code, BPF_ADD, R3, ADDRESS);
    bpf_call(code, BPF_FUNC_probe_read_user);
}

static void emit_follow(struct assembly *code, size_t member) {
    bpf_set_address(code, R1, FRAME, SPARE);
    emit_read_member(code, member);
    bpf_load(code, BPF_DW, ADDRESS, FRAME, SPARE);
}

static void emit_place_in_page(struct assembly *code, size_t offset) {
    bpf_load(code, BPF_DW, R2, FRAME, FILLED);
    bpf_set_address(code, R1, SCRATCH, (int32_t)(offsetof(struct stack_page, bytes) + offset));
    bpf_with_register(code, BPF_ADD, R1, R2);
}

static void emit_probe_frames(struct assembly *code, const struct sample_program *program) {
    _Static_assert(PROBED_FRAME_LIMIT * sizeof(struct probed_frame) == STACK_PAGE_SIZE, "one page");
    emit_lookup(code, program->frame_probes, TID);
    bpf_jump_if_number(code, R0, BPF_JEQ, 0, FRAMES_DONE);
    bpf_with_register(code, BPF_MOV, END, R0);
    emit_find_sp(code);
    emit_begin_pages(code, program);
    bpf_with_number(code, BPF_MOV, ADDRESS, 0);
    bpf_store(code, SCRATCH, offsetof(struct stack_page, address), ADDRESS);
    bpf_store(code, FRAME, FILLED, ADDRESS);
    emit_follow(code, offsetof(struct frame_probe, head));
    bpf_load(code, BPF_DW, R1, END, offsetof(struct frame_probe, is_indirect));
    bpf_jump_if_number(code, R1, BPF_JEQ, 0, NEXT_FRAME);
    emit_follow(code, offsetof(struct frame_probe, head_link));

    bpf_label(code, NEXT_FRAME);
    emit_place_in_page(code, 0);
    bpf_store(code, R1, offsetof(struct probed_frame, address), ADDRESS);
    bpf_jump_if_number(code, ADDRESS, BPF_JEQ, 0, LAST_FRAME);
    for (size_t at = 0; at < sizeof((struct probed_frame){0}.fields); at += sizeof(uint64_t)) {
        emit_place_in_page(code, offsetof(struct probed_frame, fields) + at);
        emit_read_member(code, offsetof(struct frame_probe, fields) + at);
    }
    emit_follow(code, offsetof(struct frame_probe, link));
    bpf_load(code, BPF_DW, R1, FRAME, FILLED);
    bpf_with_number(code, BPF_ADD, R1, sizeof(struct probed_frame));
    bpf_store(code, FRAME, FILLED, R1);
    bpf_jump_if_number(code, R1, BPF_JLT, STACK_PAGE_SIZE, NEXT_FRAME);

    bpf_label(code, LAST_FRAME);
    emit_output_page(code, program);
    bpf_label(code, FRAMES_DONE);
}

/* Leaves sp in ADDRESS, the end in END and the misses to allow in R1, or goes to KEEP. */
static void emit_choose_range(struct assembly *code, const struct sample_program *program,
                              uint32_t dump_size) {
    emit_find_sp(code);
    emit_lookup(code, program->stack_tops, TID);
    bpf_jump_if_number(code, R0, BPF_JEQ, 0, TOP_UNKNOWN);
    bpf_load(code, BPF_DW, END, R0, 0);
    bpf_with_register(code, BPF_MOV, R1, END);
    bpf_with_register(code, BPF_SUB, R1, ADDRESS);
    bpf_jump_if_number(code, R1, BPF_JGT, (int32_t)program->copy_limit, KEEP);
    bpf_with_number(code, BPF_MOV, R1, INT32_MAX);
    bpf_jump(code, COPY);

    /* Nothing readable lies above a main stack, so whatever is there is more of it. */
    bpf_label(code, TOP_UNKNOWN);
    bpf_set_wide(code, R1, lowest_main_stack());
    bpf_jump_if_register(code, ADDRESS, BPF_JLT, R1, KEEP);
    bpf_load(code, BPF_W, R1, FRAME, TID);
    bpf_load(code, BPF_W, R2, FRAME, PID);
    bpf_jump_if_register(code, R1, BPF_JNE, R2, KEEP);
    emit_probe(code, 0);
    bpf_jump_if_number(code, R0, BPF_JNE, 0, MAIN_IS_DEEP); /* it is growing into a new page */
    emit_probe(code, (int32_t)dump_size);
    bpf_jump_if_number(code, R0, BPF_JNE, 0, KEEP);
    bpf_label(code, MAIN_IS_DEEP);
    bpf_set_address(code, END, ADDRESS, (int32_t)program->copy_limit);
    bpf_with_number(code, BPF_MOV, R1, MISSES_TO_GIVE_UP);
}

static void emit_count_down(struct assembly *code, int base, int offset) {
    bpf_load(code, BPF_DW, R1, base, offset);
    bpf_with_number(code, BPF_SUB, R1, 1);
    bpf_store(code, base, offset, R1);
    bpf_jump_if_number(code, R1, BPF_JEQ, 0, KEEP);
}

static void emit_copy(struct assembly *code, const struct sample_program *program) {
    bpf_label(code, COPY);
    bpf_store(code, FRAME, PAGES_LEFT, R1);
    emit_begin_pages(code, program);
    bpf_load(code, BPF_DW, R1, FRAME, PAGES_LEFT);
    bpf_store(code, SCRATCH, offsetof(struct scratch, misses_left), R1);
    bpf_with_number(code, BPF_MOV, R1, (int32_t)(program->copy_limit / STACK_PAGE_SIZE) + 1);
    bpf_store(code, FRAME, PAGES_LEFT, R1);
    bpf_with_number(code, BPF_AND, ADDRESS, -STACK_PAGE_SIZE);

    bpf_label(code, NEXT_PAGE);
    bpf_store(code, SCRATCH, offsetof(struct stack_page, address), ADDRESS);
    bpf_set_address(code, R1, SCRATCH, offsetof(struct stack_page, bytes));
    bpf_with_number(code, BPF_MOV, R2, STACK_PAGE_SIZE);
    bpf_with_register(code, BPF_MOV, R3, ADDRESS);
    bpf_call(code, BPF_FUNC_probe_read_user);
    bpf_jump_if_number(code, R0, BPF_JEQ, 0, WAS_READ);
    emit_count_down(code, SCRATCH, offsetof(struct scratch, misses_left));
    bpf_jump(code, ADVANCE);

    bpf_label(code, WAS_READ);
    emit_output_page(code, program);
    bpf_jump_if_number(code, R0, BPF_JNE, 0, KEEP);

    bpf_label(code, ADVANCE);
    emit_count_down(code, FRAME, PAGES_LEFT);
    bpf_with_number(code, BPF_ADD, ADDRESS, STACK_PAGE_SIZE);
    bpf_jump_if_register(code, ADDRESS, BPF_JLT, END, NEXT_PAGE);
}

static void emit_avoid_unsafe_reads(struct assembly *code) {
    struct utsname system;
    uname(&system);
    if (kernel_reads_user_memory_safely(&system))
        return;
    bpf_load(code, BPF_DW, R1, CONTEXT, KERNEL_PC_OFFSET);
    bpf_jump_if_number(code, R1, BPF_JSLT, 0, KEEP);
}

static int assemble(const struct sample_program *program, uint32_t dump_size) {
    struct assembly code = {0};
    bpf_with_register(&code, BPF_MOV, CONTEXT, R1);
    emit_identify(&code);
    emit_lookup(&code, program->outsiders, PID);
    bpf_jump_if_number(&code, R0, BPF_JNE, 0, DROP);
    if (program->copies_stacks) {
        emit_avoid_unsafe_reads(&code);
        emit_probe_frames(&code, program);
        emit_choose_range(&code, program, dump_size);
        emit_copy(&code, program);
    }
    bpf_label(&code, KEEP);
    bpf_return(&code, 1);
    bpf_label(&code, DROP);
    bpf_return(&code, 0);
    return bpf_load_program(&code, BPF_PROG_TYPE_PERF_EVENT);
}

bool sample_program_can_copy_stacks(void) {
    struct assembly code = {0};
    bpf_call(&code, BPF_FUNC_get_current_task_btf);
    bpf_with_register(&code, BPF_MOV, R1, R0);
    bpf_call(&code, BPF_FUNC_task_pt_regs);
    bpf_return(&code, 0);
    AUTO(close) int loaded = bpf_load_program(&code, BPF_PROG_TYPE_PERF_EVENT);
    return loaded >= 0;
}

struct perf_event_attr stack_page_attributes(void) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_RAW,
    };
    perf_add_common_attributes(&attributes);
    return attributes;
}

static bool prepare_copying(struct sample_program *program, const struct rings *rings) {
    program->stack_tops =
        bpf_create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(uint64_t), DEEP_THREAD_LIMIT);
    program->frame_probes =
        bpf_create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(struct frame_probe), PROBED_THREAD_LIMIT);
    program->scratch = bpf_create_map(BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(struct scratch), 1);
    program->outputs =
        bpf_create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), *vector_last(&rings->cpus) + 1);
    for (size_t place = 0; place < rings->cpus.count; place++) {
        size_t ring = rings_index(rings, RING_STACK_PAGES, place);
        uint32_t cpu = rings->cpus.items[place];
        struct perf_event_attr attributes = stack_page_attributes();
        int event = perf_open(&attributes, -1, (int)cpu, 0);
        vector_push(&program->output_events, event);
        if (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, rings->owners[ring]) != 0 ||
            !bpf_put(program->outputs, cpu, &event))
            return false;
        program->copy_limit = MIN(rings->items[ring].size / 4, LARGEST_COPY);
    }
    return true;
}

void sample_program_load(struct sample_program *program, const struct rings *rings,
                         uint32_t dump_size) {
    program->stack_tops = program->frame_probes = program->scratch = program->outputs = -1;
    program->outsiders = bpf_create_map(BPF_MAP_TYPE_HASH, 1, OUTSIDER_LIMIT);
    program->copies_stacks =
        rings->role_count > RING_STACK_PAGES && prepare_copying(program, rings);
    program->program = assemble(program, dump_size);
    if (program->program < 0 && program->copies_stacks) {
        program->copies_stacks = false;
        program->program = assemble(program, dump_size);
    }
}

void sample_program_close(struct sample_program *program) {
    int files[] = {program->program,      program->outsiders, program->stack_tops,
                   program->frame_probes, program->outputs,   program->scratch};
    for (size_t at = 0; at < ARRAY_LENGTH(files); at++)
        auto_close(&files[at]);
    VECTOR_EACH(event, &program->output_events)
        auto_close(event);
    vector_free(&program->output_events);
    intmap_free(&program->known_outsiders);
}

void sample_program_set_outsider(struct sample_program *program, uint32_t pid, bool is_outsider) {
    struct intmap *known = &program->known_outsiders;
    if (program->program < 0 || is_outsider == (intmap_get(known, pid) != NULL))
        return;
    if (!is_outsider) {
        intmap_remove(known, pid);
        bpf_remove(program->outsiders, pid);
    } else if (known->count < OUTSIDER_LIMIT && bpf_put(program->outsiders, pid, "")) {
        intmap_put(known, pid, INTMAP_PRESENT);
    }
}

void sample_program_set_stack_top(const struct sample_program *program, uint32_t tid,
                                  uint64_t top) {
    if (program->copies_stacks)
        bpf_put(program->stack_tops, tid, &top);
}

void sample_program_set_frame_probe(const struct sample_program *program, uint32_t tid,
                                    const struct frame_probe *probe) {
    if (program->copies_stacks)
        bpf_put(program->frame_probes, tid, probe);
}

#include "capture/out_parameter.h"

#include "capture/bpf.h"
#include "capture/cpu_list.h"
#include "capture/task_state.h"

#define CALLS_AT_ONCE 4096

#ifdef __x86_64__
enum { ARGUMENT = offsetof(saved_registers, rdi), RESULT = offsetof(saved_registers, rax) };
#else
enum { ARGUMENT = 0, RESULT = 0 };
#endif

enum { R0, R1, R2, R3, R4, R5, CONTEXT, FRAME = 10 };
enum { DONE };
/* Offsets in the program's frame. */
enum { TID = -8, VALUE = -16 };

/* Leaves the map and the thread's key as the first two arguments. */
static void emit_start(struct assembly *code, const struct out_parameter *parameter) {
    bpf_with_register(code, BPF_MOV, CONTEXT, R1);
    bpf_call(code, BPF_FUNC_get_current_pid_tgid);
    bpf_store(code, FRAME, TID, R0);
    bpf_set_map(code, R1, parameter->addresses);
    bpf_set_address(code, R2, FRAME, TID);
}

static int load(struct assembly *code) {
    bpf_label(code, DONE);
    bpf_return(code, 1);
    return bpf_load_program(code, BPF_PROG_TYPE_KPROBE);
}

static int load_on_entry(const struct out_parameter *parameter) {
    struct assembly code = {0};
    emit_start(&code, parameter);
    bpf_load(&code, BPF_DW, R3, CONTEXT, ARGUMENT);
    bpf_store(&code, FRAME, VALUE, R3);
    bpf_set_address(&code, R3, FRAME, VALUE);
    bpf_with_number(&code, BPF_MOV, R4, BPF_ANY);
    bpf_call(&code, BPF_FUNC_map_update_elem);
    return load(&code);
}

static int load_on_return(const struct out_parameter *parameter) {
    struct assembly code = {0};
    emit_start(&code, parameter);
    bpf_load(&code, BPF_W, R3, CONTEXT, RESULT);
    bpf_jump_if_number(&code, R3, BPF_JNE, 0, DONE);
    bpf_call(&code, BPF_FUNC_map_lookup_elem);
    bpf_jump_if_number(&code, R0, BPF_JEQ, 0, DONE);
    bpf_set_address(&code, R1, FRAME, VALUE);
    bpf_with_number(&code, BPF_MOV, R2, sizeof(uint64_t));
    bpf_load(&code, BPF_DW, R3, R0, 0);
    bpf_call(&code, BPF_FUNC_probe_read_user);
    bpf_with_register(&code, BPF_MOV, R1, CONTEXT);
    bpf_set_map(&code, R2, parameter->outputs);
    bpf_set_wide(&code, R3, BPF_F_CURRENT_CPU);
    bpf_set_address(&code, R4, FRAME, VALUE);
    bpf_with_number(&code, BPF_MOV, R5, sizeof(uint64_t));
    bpf_call(&code, BPF_FUNC_perf_event_output);
    return load(&code);
}

bool out_parameter_load(struct out_parameter *parameter) {
    AUTO_VECTOR id_list cpus = cpu_list_online();
    parameter->addresses = bpf_create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(uint64_t), CALLS_AT_ONCE);
    parameter->outputs =
        bpf_create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), *vector_last(&cpus) + 1);
    parameter->on_entry = load_on_entry(parameter);
    parameter->on_return = load_on_return(parameter);
    return parameter->on_entry >= 0 && parameter->on_return >= 0;
}

struct source out_parameter_source(const struct out_parameter *parameter) {
    return (struct source){
        .name = "bpf-output",
        .attributes = {.type = PERF_TYPE_SOFTWARE,
                       .config = PERF_COUNT_SW_BPF_OUTPUT,
                       .sample_period = 1,
                       .sample_type = PERF_SAMPLE_RAW},
        .overhears = true,
        .output_map = parameter->outputs,
    };
}

void out_parameter_close(struct out_parameter *parameter) {
    int files[] = {parameter->on_entry, parameter->on_return, parameter->addresses,
                   parameter->outputs};
    for (size_t at = 0; at < ARRAY_LENGTH(files); at++) {
        if (files[at] > 0)
            close(files[at]);
    }
}

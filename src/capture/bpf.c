#include "capture/bpf.h"

#include <sys/syscall.h>

static void emit(struct assembly *program, int code, int to, int from, int offset, int32_t number) {
    vector_push(
        &program->code,
        (struct bpf_insn){
            .code = code, .dst_reg = to, .src_reg = from, .off = (int16_t)offset, .imm = number});
}

void bpf_label(struct assembly *program, int label) {
    program->labels[label] = program->code.count;
}

void bpf_with_number(struct assembly *program, int operation, int to, int32_t number) {
    emit(program, BPF_ALU64 | operation | BPF_K, to, 0, 0, number);
}

void bpf_with_register(struct assembly *program, int operation, int to, int from) {
    emit(program, BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

static void emit_wide(struct assembly *program, int to, int meaning, uint64_t number) {
    emit(program, BPF_LD | BPF_DW, to, meaning, 0, (int32_t)number);
    emit(program, 0, 0, 0, 0, (int32_t)(number >> 32));
}

void bpf_set_wide(struct assembly *program, int to, uint64_t number) {
    emit_wide(program, to, 0, number);
}

void bpf_set_map(struct assembly *program, int to, int map) {
    emit_wide(program, to, BPF_PSEUDO_MAP_FD, (uint32_t)map);
}

void bpf_set_address(struct assembly *program, int to, int base, int32_t offset) {
    bpf_with_register(program, BPF_MOV, to, base);
    bpf_with_number(program, BPF_ADD, to, offset);
}

void bpf_load(struct assembly *program, int size, int to, int base, int offset) {
    emit(program, BPF_LDX | BPF_MEM | size, to, base, offset, 0);
}

void bpf_store(struct assembly *program, int base, int offset, int from) {
    emit(program, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

void bpf_jump_if_number(struct assembly *program, int left, int test, int32_t right, int label) {
    emit(program, BPF_JMP | test | BPF_K, left, 0, label, right);
}

void bpf_jump_if_register(struct assembly *program, int left, int test, int right, int label) {
    emit(program, BPF_JMP | test | BPF_X, left, right, label, 0);
}

void bpf_jump(struct assembly *program, int label) {
    bpf_jump_if_number(program, 0, BPF_JA, 0, label);
}

void bpf_call(struct assembly *program, enum bpf_func_id helper) {
    emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void bpf_return(struct assembly *program, int32_t result) {
    bpf_with_number(program, BPF_MOV, BPF_REG_0, result);
    emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* The kernel refuses a request unless every unused byte is zero. */
static const union bpf_attr blank;

static int request(enum bpf_cmd command, union bpf_attr *attributes) {
    return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static int load(struct assembly *program, enum bpf_prog_type type, uint32_t iterator) {
    VECTOR_EACH(instruction, &program->code) {
        int operation = BPF_OP(instruction->code);
        if (BPF_CLASS(instruction->code) == BPF_JMP && operation != BPF_CALL &&
            operation != BPF_EXIT)
            instruction->off = (int16_t)(program->code.items + program->labels[instruction->off] -
                                         (instruction + 1));
    }
    union bpf_attr attributes = blank;
    attributes.prog_type = type;
    attributes.expected_attach_type = iterator ? BPF_TRACE_ITER : 0;
    attributes.attach_btf_id = iterator;
    attributes.insns = (uintptr_t)program->code.items;
    attributes.insn_cnt = program->code.count;
    /* The helpers that read user memory are for programs whose licence agrees with the GPL. */
    attributes.license = (uintptr_t) "Dual MIT/GPL";
    int loaded = request(BPF_PROG_LOAD, &attributes);
    vector_free(&program->code);
    return loaded;
}

int bpf_load_program(struct assembly *program, enum bpf_prog_type type) {
    return load(program, type, 0);
}

int bpf_load_iterator(struct assembly *program, uint32_t kernel_function) {
    return load(program, BPF_PROG_TYPE_TRACING, kernel_function);
}

int bpf_create_map(enum bpf_map_type type, uint32_t value_size, uint32_t capacity) {
    union bpf_attr attributes = blank;
    attributes.map_type = type;
    attributes.key_size = sizeof(uint32_t);
    attributes.value_size = value_size;
    attributes.max_entries = capacity;
    return request(BPF_MAP_CREATE, &attributes);
}

static bool change(enum bpf_cmd command, int map, uint32_t key, const void *value) {
    union bpf_attr attributes = blank;
    attributes.map_fd = map;
    attributes.key = (uintptr_t)&key;
    attributes.value = (uintptr_t)value;
    return request(command, &attributes) == 0;
}

bool bpf_put(int map, uint32_t key, const void *value) {
    return change(BPF_MAP_UPDATE_ELEM, map, key, value);
}

void bpf_remove(int map, uint32_t key) {
    change(BPF_MAP_DELETE_ELEM, map, key, NULL);
}

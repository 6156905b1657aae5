/* Just enough BPF to load a small program without a compiler or a library. */
#pragma once

#include <linux/bpf.h>

#include "base/vector.h"

#define LABEL_LIMIT 16

struct assembly {
    VECTOR(struct bpf_insn) code; /* until loading, a jump's offset is its label */
    size_t labels[LABEL_LIMIT];
};

void bpf_label(struct assembly *program, int label);
/* Each is `to OPERATION= operand`, with BPF_MOV, BPF_ADD and the like. */
void bpf_with_number(struct assembly *program, int operation, int to, int32_t number);
void bpf_with_register(struct assembly *program, int operation, int to, int from);
void bpf_set_wide(struct assembly *program, int to, uint64_t number);
void bpf_set_map(struct assembly *program, int to, int map);
void bpf_set_address(struct assembly *program, int to, int base, int32_t offset);
/* `size` is BPF_W or BPF_DW. */
void bpf_load(struct assembly *program, int size, int to, int base, int offset);
void bpf_store(struct assembly *program, int base, int offset, int from);
void bpf_jump_if_number(struct assembly *program, int left, int test, int32_t right, int label);
void bpf_jump_if_register(struct assembly *program, int left, int test, int right, int label);
void bpf_jump(struct assembly *program, int label);
void bpf_call(struct assembly *program, enum bpf_func_id helper);
void bpf_return(struct assembly *program, int32_t result);

/* These return a descriptor or -1. Loading frees the assembly. Keys have 32 bits. */
int bpf_load_program(struct assembly *program, enum bpf_prog_type type);
int bpf_load_iterator(struct assembly *program, uint32_t kernel_function);
int bpf_create_map(enum bpf_map_type type, uint32_t value_size, uint32_t capacity);
bool bpf_put(int map, uint32_t key, const void *value);
void bpf_remove(int map, uint32_t key);

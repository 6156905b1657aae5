#include "capture/task_state.h"

#include <linux/btf.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "capture/bpf.h"

#define LARGEST_BTF ((size_t)64 << 20)
#define SIZE_OF(field) sizeof(((struct task_state *)0)->field)

/* What follows a type's description. The kinds are numbered as in linux/btf.h. */
static size_t trailing_bytes(const struct btf_type *type) {
    static const uint8_t once[32] = {[1] = 4, [3] = 12, [14] = 4, [17] = 4};
    static const uint8_t per_member[32] = {
        [4] = 12, [5] = 12, [6] = 8, [13] = 8, [15] = 12, [19] = 12};
    unsigned kind = BTF_INFO_KIND(type->info) % 32;
    return once[kind] + (size_t)per_member[kind] * BTF_INFO_VLEN(type->info);
}

/* Its id in the kernel's own type information, or 0. */
static uint32_t find_kernel_function(const char *name) {
    AUTO_VECTOR buffer file = {0};
    if (!buffer_append_file(&file, "/sys/kernel/btf/vmlinux", LARGEST_BTF))
        return 0;
    struct cursor all = cursor_over(file.items, file.count), start = all;
    struct btf_header header;
    cursor_read(&start, &header, sizeof(header));
    struct cursor types = cursor_at(all, (uint64_t)header.hdr_len + header.type_off);
    struct cursor names = cursor_at(all, (uint64_t)header.hdr_len + header.str_off);
    types.left = MIN(types.left, header.type_len);
    for (uint32_t id = 1; types.left && !types.failed; id++) {
        struct btf_type type;
        cursor_read(&types, &type, sizeof(type));
        struct cursor text = cursor_at(names, type.name_off);
        if (BTF_INFO_KIND(type.info) == BTF_KIND_FUNC && !strcmp(cursor_string(&text), name))
            return id;
        cursor_take(&types, trailing_bytes(&type));
    }
    return 0;
}

enum { R0, R1, R2, R3, R4, R5, OUTPUT, TASK, FRAME = 10 };
enum { DONE };

static void emit_write(struct assembly *code, int offset, int32_t size) {
    bpf_with_register(code, BPF_MOV, R1, OUTPUT);
    bpf_set_address(code, R2, FRAME, offset);
    bpf_with_number(code, BPF_MOV, R3, size);
    bpf_call(code, BPF_FUNC_seq_write);
}

int task_state_load_program(void) {
    enum { KERNEL_SIZE = SIZE_OF(kernel), PART = -512 }; /* the frame holds each part in turn */
    uint32_t iterator = find_kernel_function("bpf_iter_task");
    if (!iterator)
        return -1;
    struct assembly code = {0};
    bpf_load(&code, BPF_DW, OUTPUT, R1, 0);
    bpf_load(&code, BPF_DW, OUTPUT, OUTPUT, 0);
    bpf_load(&code, BPF_DW, TASK, R1, sizeof(void *));
    bpf_jump_if_number(&code, TASK, BPF_JEQ, 0, DONE);

    bpf_with_register(&code, BPF_MOV, R1, TASK);
    bpf_set_address(&code, R2, FRAME, PART + (int)sizeof(uint64_t));
    bpf_with_number(&code, BPF_MOV, R3, KERNEL_SIZE);
    bpf_with_number(&code, BPF_MOV, R4, 0);
    bpf_call(&code, BPF_FUNC_get_task_stack);
    bpf_store(&code, FRAME, PART, R0);
    emit_write(&code, PART, sizeof(uint64_t) + KERNEL_SIZE);

    bpf_with_register(&code, BPF_MOV, R1, TASK);
    bpf_call(&code, BPF_FUNC_task_pt_regs);
    bpf_with_register(&code, BPF_MOV, R3, R0);
    bpf_set_address(&code, R1, FRAME, PART);
    bpf_with_number(&code, BPF_MOV, R2, sizeof(saved_registers));
    bpf_call(&code, BPF_FUNC_probe_read_kernel);
    emit_write(&code, PART, sizeof(saved_registers));
    bpf_label(&code, DONE);
    bpf_return(&code, 0);
    return bpf_load_iterator(&code, iterator);
}

bool task_state_read(int program, uint32_t tid, struct task_state *state) {
    /* union bpf_iter_link_info, whose task member older headers lack. */
    uint32_t which[3] = {tid};
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof(attributes));
    attributes.link_create.prog_fd = program;
    attributes.link_create.attach_type = BPF_TRACE_ITER;
    attributes.link_create.iter_info = (uintptr_t)which;
    attributes.link_create.iter_info_len = sizeof(which);
    AUTO(close) int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
    memset(&attributes, 0, sizeof(attributes));
    attributes.iter_create.link_fd = link;
    AUTO(close) int file = (int)syscall(SYS_bpf, BPF_ITER_CREATE, &attributes, sizeof(attributes));
    if (file < 0 || read(file, state, sizeof(*state)) != sizeof(*state))
        return false;
    if (state->kernel_bytes > sizeof(state->kernel))
        state->kernel_bytes = 0;
    return true;
}

/* What every BPF program starts from. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf_helpers.h>

/* Most helpers are open only to such a licence. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* The verifier goes through inlined code at each use, and in each turn of a loop, but through a
 * global __noinline function once. Its time is a third of a recording's start. */
#define INLINE static __always_inline

#define DEFINE_MAP(name, kind, key_type, value_type, entries)                                      \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
        __uint(max_entries, entries);                                                              \
    } name SEC(".maps")

/* The map's first value, or this CPU's. */
#define ONLY_VALUE(map) bpf_map_lookup_elem(&(map), &(uint32_t){0})

/* The start of struct pt_regs, which is part of the kernel's interface. */
#ifdef TARGET_X86_64
struct saved_registers {
    uint64_t before_result[10], result, before_argument[3], argument, syscall, pc, segment, flags;
    uint64_t sp, stack_segment;
};
#else
struct saved_registers {
    union {
        uint64_t argument, result;
    };
    uint64_t others[30], sp, pc, flags;
};
#endif

/* With these, the current thread last entered the kernel. */
INLINE const struct saved_registers *user_registers(void) {
    return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

INLINE bool is_32_bit(const struct saved_registers *registers) {
#ifdef TARGET_X86_64
    return (uint16_t)registers->segment == 0x23;
#else
    return false;
#endif
}

INLINE uint64_t read_user_word(uint64_t address) {
    uint64_t word; /* a failed read leaves 0 */
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}

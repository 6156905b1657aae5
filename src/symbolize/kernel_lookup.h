/* Has the kernel name one address, as it would in an oops, through a tiny BPF program.
 *
 * That takes microseconds, where formatting /proc/kallsyms takes tens of milliseconds, and it knows
 * the true end of every function. The program is attached to nothing. It needs Linux 5.13, and
 * root or CAP_BPF with CAP_PERFMON. */
#pragma once

#include "symbolize/kallsyms.h"

struct kernel_lookup;

/* NULL if the kernel does not allow it. */
struct kernel_lookup *kernel_lookup_new(void);
void kernel_lookup_free(struct kernel_lookup *lookup);
DEFINE_AUTO(struct kernel_lookup *, kernel_lookup_free)

/* The strings last until the next call. */
bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t address,
                        struct kernel_symbol *found);

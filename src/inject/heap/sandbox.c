#include "inject/heap/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/memory.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* All that the library makes. A test keeps it so. */
static const uint32_t own_calls[] = {
    SYS_clock_gettime,  SYS_close,    SYS_connect, SYS_fcntl,     SYS_ftruncate,
    SYS_futex,          SYS_getpid,   SYS_gettid,  SYS_madvise,   SYS_mmap,
    SYS_memfd_create,   SYS_mprotect, SYS_munmap,  SYS_prlimit64, SYS_process_vm_readv,
    SYS_rt_sigprocmask, SYS_sendmsg,  SYS_socket,
};

/* What the accumulator may hold on the way into an instruction. */
enum { HOLDS_CALL = 1, HOLDS_ARCHITECTURE = 2, HOLDS_UNKNOWN = 4 };
enum { MAY_BE_TRUE = 1, MAY_BE_FALSE = 2 };

static unsigned test_value(const struct sock_filter *branch, uint32_t value) {
    bool holds = BPF_OP(branch->code) == BPF_JEQ   ? value == branch->k
                 : BPF_OP(branch->code) == BPF_JGT ? value > branch->k
                 : BPF_OP(branch->code) == BPF_JGE ? value >= branch->k
                                                   : value & branch->k;
    return holds ? MAY_BE_TRUE : MAY_BE_FALSE;
}

static unsigned outcomes_of(const struct sock_filter *branch, uint8_t held, uint32_t call) {
    if (held & HOLDS_UNKNOWN || BPF_SRC(branch->code) != BPF_K)
        return MAY_BE_TRUE | MAY_BE_FALSE;
    return (held & HOLDS_CALL ? test_value(branch, call) : 0) |
           (held & HOLDS_ARCHITECTURE ? test_value(branch, OWN_ARCHITECTURE) : 0);
}

static uint8_t held_after(const struct sock_filter *step) {
    if (step->code != (BPF_LD | BPF_W | BPF_ABS))
        return HOLDS_UNKNOWN;
    return step->k == offsetof(struct seccomp_data, nr)     ? HOLDS_CALL
           : step->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCHITECTURE
                                                            : HOLDS_UNKNOWN;
}

static bool is_harmless(const struct sock_filter *verdict) {
    uint32_t action = verdict->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(verdict->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            action == SECCOMP_RET_ERRNO);
}

/* With any arguments. Every jump goes forwards, so one pass follows all the ways. */
static bool may_punish(const struct sock_fprog *filter, uint32_t call) {
    uint8_t ways[BPF_MAXINSNS + UINT8_MAX + 1] = {HOLDS_UNKNOWN};
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        uint8_t held = ways[at], *next = &ways[at + 1];
        if (!held)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (!is_harmless(step))
                return true;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            *next |= held_after(step);
        } else if (BPF_OP(step->code) == BPF_JA) {
            next[MIN(step->k, filter->len - at)] |= held;
        } else {
            unsigned outcomes = outcomes_of(step, held, call);
            next[step->jt] |= outcomes & MAY_BE_TRUE ? held : 0;
            next[step->jf] |= outcomes & MAY_BE_FALSE ? held : 0;
        }
    }
    return false;
}

/* Programs ask what the kernel supports with calls that are bound to fail, such as with NULL. */
static bool filter_may_punish(uintptr_t address) {
    const struct sock_fprog *filter = (const void *)address; // NOLINT(*-int-to-ptr)
    if (!filter || !filter->filter || filter->len > BPF_MAXINSNS)
        return false;
    for (size_t at = 0; at < ARRAY_LENGTH(own_calls); at++) {
        if (may_punish(filter, own_calls[at]))
            return true;
    }
    return false;
}

bool sandbox_would_punish(long call, uintptr_t first, uintptr_t second, uintptr_t third) {
    if (call == SYS_prctl && (int)first == PR_SET_SECCOMP)
        return (int)second == SECCOMP_MODE_FILTER ? filter_may_punish(third)
                                                  : (int)second == SECCOMP_MODE_STRICT;
    if (call != SYS_seccomp)
        return false;
    return (int)first == SECCOMP_SET_MODE_FILTER
               ? filter_may_punish(third)
               : (int)first == SECCOMP_SET_MODE_STRICT && !(int)second;
}

/* A library to preload, which refuses what Linux 4.18 did not have: later system calls, attributes
 * of perf events, and BPF commands, helpers and loops. Each refusal is noted in $REFUSALS. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* All that came later have the same numbers on every architecture, from this one up. */
#define FIRST_LATER_CALL SYS_pidfd_send_signal

/* This also stops the calls that the C library makes by itself. */
__attribute__((constructor)) static void refuse_later_calls(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_LATER_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(code) / sizeof(*code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
}

static int check_event(const struct perf_event_attr *event) {
    enum { FLAG_COUNT = 29 };
    uint64_t flags;
    memcpy(&flags, (const char *)&event->read_format + sizeof(flags), sizeof(flags));
    for (size_t at = PERF_ATTR_SIZE_VER5; at < event->size; at++) {
        if (((const char *)event)[at])
            return E2BIG;
    }
    if (flags >> FLAG_COUNT || event->sample_type >= PERF_SAMPLE_AUX ||
        event->read_format >= PERF_FORMAT_LOST ||
        event->branch_sample_type >= PERF_SAMPLE_BRANCH_HW_INDEX)
        return EINVAL;
    return event->type == PERF_TYPE_SOFTWARE && event->config > PERF_COUNT_SW_BPF_OUTPUT ? ENOENT
                                                                                         : 0;
}

static int check_bpf(long command, const union bpf_attr *request) {
    if (command > BPF_TASK_FD_QUERY)
        return EINVAL;
    if (command == BPF_MAP_CREATE)
        return request->map_type > BPF_MAP_TYPE_SOCKHASH ? EINVAL : 0;
    if (command != BPF_PROG_LOAD)
        return 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const struct bpf_insn *code = (const struct bpf_insn *)(uintptr_t)request->insns;
    for (const struct bpf_insn *at = code; at < code + request->insn_cnt; at++) {
        if (BPF_CLASS(at->code) == BPF_JMP32 || (BPF_CLASS(at->code) == BPF_JMP && at->off < 0) ||
            (at->code == (BPF_JMP | BPF_CALL) && at->imm > BPF_FUNC_get_current_cgroup_id))
            return EINVAL;
    }
    return request->prog_type > BPF_PROG_TYPE_LIRC_MODE2 ? EINVAL : 0;
}

long syscall(long number, ...) {
    void *words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int at = 0; at < 6; at++)
        words[at] = va_arg(arguments, void *);
    va_end(arguments);

    int refusal = number >= FIRST_LATER_CALL ? ENOSYS : 0;
    if (number == SYS_perf_event_open)
        refusal = check_event(words[0]);
    else if (number == SYS_bpf)
        refusal = check_bpf((int)(intptr_t)words[0], words[1]);
    if (!refusal) {
        long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    }
    const char *path = getenv("REFUSALS");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fputs(number == SYS_perf_event_open ? "event\n"
              : number == SYS_bpf           ? "bpf\n"
                                            : "call\n",
              log);
        fclose(log);
    }
    errno = refusal;
    return -1;
}

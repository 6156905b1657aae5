#include "cli/record/system_calls.h"

#include <asm/termbits.h>
#include <errno.h>
#include <linux/fs.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* Names that this architecture or this libseccomp lacks are passed over. */
static const char always[] =
    /* Memory, threads, time and signals of our own. */
    "brk mmap munmap mremap mprotect madvise mincore membarrier futex set_robust_list rseq "
    "sched_yield sched_getaffinity getcpu getpriority setpriority exit exit_group restart_syscall "
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time timerfd_create "
    "timerfd_settime rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigtimedwait "
    "sigaltstack signalfd4 getpid getppid gettid getuid geteuid getgid getegid getgroups getrandom "
    "getrusage getrlimit sysinfo uname capget "
    /* Descriptors. */
    "read write readv writev pread64 pwrite64 preadv lseek close dup dup2 dup3 fcntl flock pipe "
    "pipe2 eventfd2 memfd_create poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait "
    "epoll_pwait sendto recvfrom recvmsg accept4 getsockopt shutdown "
    /* Files. */
    "open openat openat2 stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 readlink readlinkat getdents64 getcwd getxattr lgetxattr fgetxattr fadvise64 "
    "sendfile "
    "copy_file_range ftruncate fallocate fsync fdatasync mkdir mkdirat rmdir unlink unlinkat "
    "rename renameat renameat2 link linkat fchmod fchown lchown fchownat utimensat umask "
    /* The target. */
    "perf_event_open bpf process_vm_readv get_robust_list pidfd_open wait4 waitid "
#ifdef __SANITIZE_ADDRESS__
    /* The leak checker stops our threads from a process of its own. */
    "clone ptrace prctl getdents "
#endif
    ;

static const char for_network[] = "socketpair connect bind setsockopt getsockname "
                                  "getpeername sendmsg sendmmsg recvmmsg";

static void allow_all(scmp_filter_ctx filter, const char *names) {
    AUTO(free) char *copy = xstrdup(names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);
    }
}

static void allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint64_t mask,
                     uint64_t value) {
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                     SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static void allow_some_uses(scmp_filter_ctx filter, struct remaining_needs needs) {
    const uint64_t whole = UINT32_MAX, perf_requests = _IO('$', 0), request_type = _IO(0xff, 0);
    const uint64_t requests[] = {TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FS_IOC_GETVERSION};
    for (size_t at = 0; at < ARRAY_LENGTH(requests); at++)
        allow_if(filter, SCMP_SYS(ioctl), 1, whole, requests[at]);
    /* Newer C libraries use the second forms. */
    const uint64_t of_terminal[] = {TCSETS, TCSETSW, TCFLSH, TCGETS2, TCSETS2, TCSETSW2};
    for (size_t at = 0; needs.terminal && at < ARRAY_LENGTH(of_terminal); at++)
        allow_if(filter, SCMP_SYS(ioctl), 1, whole, of_terminal[at]);
    allow_if(filter, SCMP_SYS(ioctl), 1, request_type, perf_requests);
    allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD);
    allow_if(filter, SCMP_SYS(prctl), 0, whole, PR_SET_NAME);
    allow_if(filter, SCMP_SYS(prlimit64), 0, whole, 0);
    allow_if(filter, SCMP_SYS(sched_setaffinity), 0, whole, 0);
    allow_if(filter, SCMP_SYS(tgkill), 0, whole, getpid());
    /* Signal 0 only asks whether a process is there. */
    allow_if(filter, SCMP_SYS(kill), 1, whole, 0);
    /* The last two are for looking up a server's name. */
    const uint64_t families[] = {AF_INET, AF_INET6, AF_UNIX, AF_NETLINK};
    for (size_t at = 0; needs.network && at < ARRAY_LENGTH(families); at++)
        allow_if(filter, SCMP_SYS(socket), 0, whole, families[at]);
    if (needs.command)
        allow_if(filter, SCMP_SYS(kill), 0, whole, needs.command);
}

int system_calls_restrict(struct remaining_needs needs) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    if (!filter)
        return ENOSYS;
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    /* Before Linux 5.16, a filter would also turn on a mitigation that slows all our code. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    allow_all(filter, always);
    if (needs.network)
        allow_all(filter, for_network);
    allow_some_uses(filter, needs);
    int result = seccomp_load(filter);
    seccomp_release(filter);
    return -result;
}

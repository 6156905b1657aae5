/* Usage: sandboxed FILTER. Allocates 1 MiB, sets a seccomp filter, and allocates 1 MiB more in
 * itself and in a child. Prints "survived" if both did. */
#include <errno.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, noclone))
#define MIB ((size_t)1 << 20)
#define OWN_CALLS "write exit_group brk clone set_robust_list wait4"
#define LIBRARY_CALLS                                                                              \
    " clock_gettime close connect fcntl ftruncate futex getpid gettid madvise mmap memfd_create "  \
    "mprotect munmap prlimit64 process_vm_readv rt_sigprocmask sendmsg socket"

static void *volatile first, *volatile second;

static NAMED void before_filter(void) {
    first = malloc(MIB);
}

static NAMED void after_filter(void) {
    second = malloc(MIB);
}

static void load(uint32_t usual, uint32_t action, const char *calls) {
    scmp_filter_ctx filter = seccomp_init(usual);
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    char *names = strdup(calls), *rest = names;
    for (const char *name; (name = strsep(&rest, " "));)
        seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0);
    free(names);
    if (action == SCMP_ACT_TRAP)
        seccomp_rule_add(filter, action, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, AF_UNIX));
    if (seccomp_load(filter) != 0)
        abort();
}

static void set_filter(const char *name) {
    if (strcmp(name, "allows_only_its_own") == 0)
        load(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, OWN_CALLS);
    else if (strcmp(name, "allows_the_library") == 0)
        load(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, OWN_CALLS LIBRARY_CALLS);
    else if (strcmp(name, "kills_socket") == 0 || strcmp(name, "then_exec") == 0)
        load(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS, "socket memfd_create");
    else if (strcmp(name, "traps_by_argument") == 0)
        load(SCMP_ACT_ALLOW, SCMP_ACT_TRAP, "mount");
    else if (strcmp(name, "kills_mount") == 0)
        load(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS, "mount reboot");
    else if (strcmp(name, "fails_getppid") == 0)
        load(SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(EPERM), "getppid");
}

static bool child_survives(void) {
    int status = -1;
    if (fork() == 0) {
        after_filter();
        _exit(0);
    }
    wait(&status);
    return status == 0;
}

int main(int count, char **arguments) {
    const char *name = count > 1 ? arguments[1] : "";
    bool is_strict = strcmp(name, "strict") == 0;
    /* From here on, malloc needs no system call. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TOP_PAD, 8 * MIB);
    if (*name)
        before_filter();
    if (is_strict && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        return 1;
    set_filter(name);
    if (strcmp(name, "then_exec") == 0)
        execl(arguments[0], arguments[0], NULL);
    after_filter();
    if (is_strict || child_survives())
        write(STDOUT_FILENO, "survived\n", strlen("survived\n"));
    /* Strict mode allows no exit_group. */
    if (is_strict)
        syscall(SYS_exit, 0);
    _exit(0);
}

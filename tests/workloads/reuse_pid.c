/* reuse_pid FIRST SECOND: runs one program for 0.1 s and the other for 0.2 s, under one pid. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    pid_t pid = 777;
    for (int at = 1; at < argc; at++) {
        struct clone_args request = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
        long child = syscall(SYS_clone3, &request, sizeof(request));
        if (child < 0)
            puts("unsupported");
        if (child == 0)
            _exit(execl(argv[at], argv[at], at == 1 ? "0.1" : "0.2", NULL));
        wait(NULL);
    }
    return 0;
}

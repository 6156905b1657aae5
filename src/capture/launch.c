#include "capture/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Noreturn void become(char *const *command, const string_list *environment,
                             const sigset_t *signal_mask, int channel) {
    char go;
    if (read(channel, &go, 1) == 1) {
        VECTOR_EACH(entry, environment)
            putenv(*entry);
        if (signal_mask)
            sigprocmask(SIG_SETMASK, signal_mask, NULL);
        execvp(command[0], command);
        int failure = errno;
        send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

struct error *launch_prepare(struct launch *launch, char *const *command,
                             const string_list *environment, const sigset_t *signal_mask) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot start %s", command[0]);
    AUTO(close) int ours = ends[0];
    AUTO(close) int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot start %s", command[0]);
    if (pid == 0) {
        close(ours);
        become(command, environment, signal_mask, theirs);
    }
    *launch = (struct launch){.pid = pid, .gate = take_descriptor(&ours), .program = command[0]};
    return NULL;
}

struct error *launch_release(struct launch *launch) {
    int failure = 0;
    ssize_t size = send(launch->gate, "", 1, MSG_NOSIGNAL);
    if (size == 1)
        size = TEMP_FAILURE_RETRY(read(launch->gate, &failure, sizeof(failure)));
    if (size == sizeof(failure))
        return error_system(failure, "cannot run %s", launch->program);
    close(take_descriptor(&launch->gate));
    return NULL;
}

void launch_cancel(struct launch *launch) {
    if (!launch->pid || launch->gate < 0)
        return;
    close(take_descriptor(&launch->gate));
    waitpid((pid_t)launch->pid, NULL, 0);
    launch->pid = 0;
}

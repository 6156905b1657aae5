#include "base/thread.h"

#include <signal.h>

struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                           void *context) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return error_system(failure, "cannot start a thread (see ulimit -u and -v)");
    pthread_setname_np(*thread, name);
    return NULL;
}

/* Spins in a PLT stub, which some processors otherwise hardly ever interrupt. Needs -fno-pie, so
 * that a function's address is its stub's, and a table of addresses that can be written. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

/* The table comes after this section. */
extern void *dynamic_section[] __asm__("_DYNAMIC");

static void leave(int signal) {
    _exit(0);
}

int main(void) {
    getppid();
    void *real = dlsym(RTLD_NEXT, "getppid");
    void *volatile *slot = dynamic_section;
    while (*slot != real)
        slot++;
    *slot = (void *)getppid;
    signal(SIGPROF, leave);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 200000}, NULL);
    getppid();
    return 1;
}

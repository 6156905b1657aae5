/* shapes SHAPE SECONDS [NUMBER]: stacks that unwinders get wrong. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static double seconds, number;
static volatile long sink;

#define UNTIL_TIME_IS_UP                                                                           \
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;                               \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)

FRAME void work(double length) {
    burn(length);
}

FRAME void frameless(void) {
    spin(100000);
}

FRAME void leaf(void) {
    UNTIL_TIME_IS_UP
    frameless();
}

FRAME _Noreturn void never_returns(void) {
    work(seconds);
    _exit(0);
}

FRAME void ends_in_call(void) {
    never_returns();
}

FRAME void handler(int signal) {
    work(seconds);
    sink = signal;
}

FRAME void interrupted(void) {
    signal(SIGALRM, handler);
    ualarm(1000, 0);
    while (!sink)
        continue;
}

FRAME void nothing(void) {
    __asm__ volatile("");
}

/* Little but prologue and epilogue. */
FRAME void saves_registers(void) {
    __builtin_unwind_init();
    nothing();
}

FRAME void epilogue(void) {
    /* The frame's size is not fixed, so its CFI needs the frame pointer that the callee saves. */
    *(volatile char *)alloca((size_t)sink + 1) = 0;
    UNTIL_TIME_IS_UP {
        for (int turn = 0; turn < 100000; turn++)
            saves_registers();
    }
}

static void ignore(int signal) {
    sink = signal;
}

FRAME void signals(void) {
    signal(SIGUSR1, ignore);
    UNTIL_TIME_IS_UP {
        for (int count = 0; count < 100; count++)
            raise(SIGUSR1);
    }
}

FRAME void forks(void) {
    UNTIL_TIME_IS_UP {
        pid_t child = vfork(); // NOLINT(*.vfork)
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

FRAME void stubs(void) {
    static const char *volatile text = "";
    UNTIL_TIME_IS_UP {
        for (int turn = 0; turn < 100000; turn++)
            sink = (long)strlen(text);
    }
}

FRAME void clocks(void) {
    UNTIL_TIME_IS_UP {
        for (int turn = 0; turn < 10000; turn++)
            seconds_on(CLOCK_MONOTONIC_COARSE);
    }
}

/* Both an over-aligned local and one of varying size make gcc describe it by DWARF expressions. */
FRAME void realigned(int a, int b, int c, int d, int e, int f, int on_stack) {
    _Alignas(64) volatile char aligned[64];
    aligned[0] = (char)on_stack;
    *(volatile char *)alloca((size_t)sink + 1) = aligned[0];
    work(seconds);
}

FRAME void expression(void) {
    realigned(1, 2, 3, 4, 5, 6, 7);
}

FRAME void recurse(int depth, double length) { // NOLINT(misc-no-recursion)
    volatile char padding[32];
    padding[0] = 0;
    if (depth > 1)
        recurse(depth - 1, length);
    else
        work(length);
    sink = (unsigned char)padding[0];
}

FRAME void deep(void) {
    recurse((int)number, seconds);
}

FRAME void holds_70_kb(void) {
    volatile char local[70000];
    for (size_t at = 0; at < sizeof(local); at += 512)
        local[at] = 0;
    work(seconds);
}

FRAME void large_local(void) {
    holds_70_kb();
}

FRAME void in_kernel(void) {
    char local[70000];
    UNTIL_TIME_IS_UP {
        sink = getrandom(local, sizeof(local), 0);
    }
}

FRAME void untouched_local(void) {
    volatile char local[20000];
    local[0] = 0;
    work(seconds);
    sink = (unsigned char)local[0];
}

/* Each caller has its own leaf, above a recursion and frame sizes that they share. */
FRAME void leaf_of_first(void) {
    burn(number);
}

FRAME void leaf_of_second(void) {
    burn(number);
}

FRAME void shared(int depth, void (*at_bottom)(void)) { // NOLINT(misc-no-recursion)
    volatile char padding[1000];
    padding[0] = 0;
    if (depth)
        shared(depth - 1, at_bottom);
    else
        at_bottom();
    sink = (unsigned char)padding[0];
}

FRAME void first(void) {
    shared(200, leaf_of_first);
}

FRAME void second(void) {
    shared(200, leaf_of_second);
}

FRAME void alternate(void) {
    UNTIL_TIME_IS_UP {
        first();
        second();
    }
}

static void (*shape)(void);

FRAME void *in_thread(void *unused) {
    shape();
    return NULL;
}

#define SHAPE(name)                                                                                \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {SHAPE(leaf),        SHAPE(ends_in_call),    SHAPE(interrupted), SHAPE(epilogue),
                  SHAPE(forks),       SHAPE(stubs),           SHAPE(clocks),      SHAPE(expression),
                  SHAPE(large_local), SHAPE(untouched_local), SHAPE(deep),        SHAPE(alternate),
                  SHAPE(in_kernel),   SHAPE(signals)};
    for (size_t at = 0; argc > 1 && at < sizeof(shapes) / sizeof(*shapes); at++) {
        if (strcmp(argv[1], shapes[at].name) == 0)
            shape = shapes[at].run;
    }
    if (!shape)
        return 2;
    seconds = argument(argc, argv, 2, 1);
    number = argument(argc, argv, 3, 0);
    pthread_t thread;
    if (!getenv("IN_THREAD"))
        shape();
    else if (pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    return 0;
}

/* Known amounts of work, in functions that the compiler must leave as they are. */
#pragma once

#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(long turns) {
    for (long turn = 0; turn < turns; turn++)
        __asm__ volatile("nop; nop; nop; nop");
}

/* Uses this much of the thread's CPU time, however busy the machine is. */
static inline __attribute__((always_inline)) void burn(double seconds) {
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin(50000);
}

static inline double argument(int argc, char **argv, int index, double otherwise) {
    return index < argc ? strtod(argv[index], NULL) : otherwise;
}

/* For 2.2 s, works a third of the time, but flat out from 0.4 to 0.5 in each second. */
#include <time.h>
#include <unistd.h>

#define SPIN()                                                                                     \
    for (volatile int turn = 0; turn < 100000; turn++)                                             \
    __asm__ volatile("" ::"r"(__LINE__))

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) void steady_work(void) {
    SPIN();
}

__attribute__((noinline)) void spike_work(void) {
    SPIN(); /* the spike */
}

int main(void) {
    long start = milliseconds();
    for (long time = 0; time < 2200; time = milliseconds() - start) {
        if (time % 1000 / 100 == 4)
            spike_work();
        else if (time % 9 < 3)
            steady_work();
        else
            usleep(1000);
    }
    return 0;
}

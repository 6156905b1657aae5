/* Two private functions follow an exported one, and share the time with it. */
#include <time.h>

static volatile unsigned long total;

#define WORK(operation)                                                                            \
    for (int step = 0; step < 500000; step++)                                                      \
    total operation step

__attribute__((noinline)) void exported(void) {
    WORK(+=);
}

static __attribute__((noinline)) void first_private(void) {
    WORK(-=);
}

static __attribute__((noinline)) void second_private(void) {
    WORK(^=);
}

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 7) {
        exported();
        first_private();
        second_private();
    }
    return 0;
}

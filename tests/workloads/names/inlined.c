/* Spends its time in main > outer > middle > leaf, of which the last two are inlined. */
#include <time.h>

static volatile unsigned long total;

static inline __attribute__((always_inline)) void leaf(void) {
    for (int step = 0; step < 1000000; step++) /* line: leaf */
        total += step;
}

static inline __attribute__((always_inline)) void middle(void) {
    leaf(); /* line: middle */
}

static __attribute__((noinline)) void outer(void) {
    middle(); /* line: outer */
}

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        outer();
    return 0;
}

/* GCC renames or splits each of these functions at -O2. */
#include <time.h>

static volatile unsigned long total;
static volatile int always = 1;

#define WORK(count)                                                                                \
    for (int step = 0; step < (count); step++)                                                     \
    total += step

static __attribute__((noinline)) void specialised(int count, const long *unused) {
    WORK(count);
}

static __attribute__((cold, noinline)) void rarely(void) {
    total++;
}

__attribute__((noinline)) void has_cold_part(void) {
    if (always) {
        rarely();
        WORK(500000);
        rarely();
    }
}

/* As GCC would leave it: the head of a function calls the part that was split off. */
static __attribute__((noinline, used)) void split_tail(void) __asm__("split.part.0");
static void split_tail(void) {
    WORK(500000);
}

__attribute__((noinline)) void split(void) {
    split_tail();
    total++;
}

static __attribute__((noinline)) void recursive(int depth) {
    if (depth)
        recursive(depth - always);
    else
        WORK(500000);
    total++;
}

int main(void) {
    for (long value = 0; clock() < CLOCKS_PER_SEC / 5;) {
        specialised(500000, &value);
        has_cold_part();
        split();
        recursive(2 * always);
    }
    return 0;
}

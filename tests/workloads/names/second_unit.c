/* Linked before another workload, so that its unit is not the first one of the debug information.
 */
#include <stdio.h>

static inline __attribute__((always_inline)) void print_twice(const char *text) {
    for (int copy = 0; copy < 2 && puts(text) != EOF; copy++)
        fflush(stdout);
}

void unused_greeting(int loudly) {
    if (loudly)
        print_twice("HELLO");
    print_twice("hello");
}

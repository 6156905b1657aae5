/* Calls a trivial library function through the PLT. Build with -fno-builtin. */
#include <stdlib.h>
#include <time.h>

int main(void) {
    volatile long total = 0;
    while (clock() < CLOCKS_PER_SEC / 5) {
        for (long step = 0; step < 1000000; step++)
            total = labs(step);
    }
    return total < 0;
}

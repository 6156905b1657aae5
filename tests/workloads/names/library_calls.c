/* Spends its time in libc's write, in the vDSO, and in the kernel. */
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    int sink = open("/dev/null", O_WRONLY);
    for (struct timespec now; clock() < CLOCKS_PER_SEC / 4;) {
        for (int step = 0; step < 1000; step++) {
            if (write(sink, "", 1) != 1)
                return 1;
        }
        for (int step = 0; step < 4000; step++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return 0;
}

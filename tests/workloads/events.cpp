// Known numbers of page faults, system calls and calls.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "burn.h"

namespace shop {
FRAME int price(int count) {
    if (count % 2)
        throw std::range_error("odd");
    return count;
}

FRAME double price(double weight) {
    return weight;
}
} // namespace shop

extern "C" {

FRAME void touch_pages(long count) {
    long size = count * getpagesize();
    void *memory = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += size / count)
        static_cast<volatile char *>(memory)[at] = 1;
    munmap(memory, size);
}

FRAME void ask_for_ids(long count) {
    for (long turn = 0; turn < count; turn++) {
        syscall(SYS_getppid);
        syscall(SYS_getpgid, 0);
    }
}

FRAME void ask_for_prices(long count) {
    for (long turn = 0; turn < count; turn++)
        shop::price(1.0);
    for (int turn = 0; turn < 10; turn++) {
        try {
            shop::price(turn);
        } catch (const std::range_error &) {
        }
    }
}
}

// Usage: events [PAGES ID_PAIRS PRICES]. Prints its CPU time.
int main(int argc, char **argv) {
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    touch_pages(long(argument(argc, argv, 1, 200)));
    ask_for_ids(long(argument(argc, argv, 2, 30)));
    ask_for_prices(long(argument(argc, argv, 3, 7)));
    printf("%f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID) - start);
    return 0;
}

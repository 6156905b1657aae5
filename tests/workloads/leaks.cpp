// Known leaks among freed memory, with threads, children and exceptions. Prints a checksum.
// Usage: leaks [wait | now] [PAIRS], where PAIRS of malloc and free are only timed.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <new>
#include <stdexcept>
#include <thread>

#include "burn.h"

static void *volatile sink;
static volatile size_t too_much = size_t(1) << 60;

extern "C" {

FRAME void leak_malloc() {
    sink = malloc(1001);
}

FRAME void leak_calloc() {
    sink = calloc(7, 300);
}

FRAME void *freed_by_growing() {
    return malloc(10);
}

FRAME void leak_realloc() {
    sink = nullptr;
    sink = realloc(sink, 3);
    sink = realloc(freed_by_growing(), 300000);
}

FRAME void leak_failed_realloc() {
    sink = malloc(77);
    sink = realloc(sink, too_much);
    sink = malloc(too_much);
}

FRAME void leak_aligned() {
    sink = aligned_alloc(64, 640);
    sink = memalign(8, 50);
    sink = valloc(5000);
}

// The pointer is stored neither on the stack nor for long.
FRAME void leak_posix_memalign() {
    static void *block;
    for (size_t size : {100, 4000, 20}) {
        if (posix_memalign(&block, size == 20 ? 8 : 256, size) != 0)
            abort();
        if (size == 100)
            free(block);
    }
}

FRAME void leak_new() {
    sink = new char[555];
}

FRAME void leak_in_thread() {
    sink = malloc(12345);
}

FRAME void leak_in_child() {
    sink = malloc(54321);
}

FRAME void leak_after_children() {
    sink = malloc(999);
}

FRAME void *freed_elsewhere() {
    return malloc(4242);
}

FRAME void freed_at_once(long count) {
    for (long turn = 0; turn < count; turn++) {
        sink = malloc(100);
        free(sink);
    }
}

FRAME int freed_by_throwing(int turn) {
    try {
        if (turn % 2)
            sink = new char[too_much];
        throw std::runtime_error("a message too long to be kept inside a string");
    } catch (const std::bad_alloc &) {
        return 1;
    } catch (const std::exception &error) {
        return int(strlen(error.what()));
    }
}
}

static int in_child(void *inherited) {
    pid_t child = fork();
    if (child == 0) {
        free(inherited);
        leak_in_child();
        usleep(1000);
        _exit(freed_by_throwing(0));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "wait") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    if (argc > 2) {
        double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        leak_malloc();
        freed_at_once(long(argument(argc, argv, 2, 0)));
        printf("%f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID) - start);
        return 0;
    }
    leak_malloc();
    leak_calloc();
    leak_realloc();
    leak_failed_realloc();
    leak_aligned();
    leak_posix_memalign();
    leak_new();
    freed_at_once(100);
    int sum = 0;
    for (int turn = 0; turn < 4; turn++) {
        void *block = freed_elsewhere();
        sum += in_child(block);
        std::thread([&] {
            leak_in_thread();
            sum += freed_by_throwing(turn);
            free(block);
        }).join();
    }
    leak_after_children();
    printf("%d\n", sum);
    return 0;
}

/* dump_writer SCENE FOLDER: generated `outer` calls generated `inner`, and a jitdump says so. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tiny_jit.h"

#define SECONDS 0.15

enum { LOAD, MOVE, LINES, CLOSE, UNWINDING };

static FILE *dump;
static char *outer, *inner;

static void put(const void *bytes, size_t size) {
    fwrite(bytes, size, 1, dump);
}

#define PUT(type, ...) put((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void begin_record(uint32_t kind, size_t size) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    PUT(uint32_t, kind, 16 + size);
    PUT(uint64_t, now.tv_sec * 1000000000L + now.tv_nsec);
}

static void load(const char *code, const char *name) {
    begin_record(LOAD, 40 + strlen(name) + 1 + SLOT_SIZE);
    PUT(uint32_t, getpid(), getpid());
    PUT(uint64_t, (uintptr_t)code, (uintptr_t)code, SLOT_SIZE, 0);
    put(name, strlen(name) + 1);
    put(code, SLOT_SIZE);
}

static void run(void) {
    run_generated(outer, inner, 100000, SECONDS);
}

static void load_and_run(const char *name) {
    load(outer, "outer");
    load(inner, name);
    fflush(dump);
    run();
}

static void plain(void) {
    load_and_run("inner");
}

/* In such quick turns that only the records' times can tell the two apart. */
FRAME static void as_first(void) {
    load(inner, "first");
    fflush(dump);
    run_generated(outer, inner, 100000, 0.004);
}

FRAME static void as_second(void) {
    load(inner, "second");
    fflush(dump);
    run_generated(outer, inner, 100000, 0.004);
}

static void reuse(void) {
    load(outer, "outer");
    for (int turn = 0; turn < 30; turn++) {
        as_first();
        as_second();
    }
}

static void move(void) {
    char *old = emit(inner + SLOT_SIZE, SPINS);
    load(old, "inner");
    begin_record(MOVE, 48);
    PUT(uint32_t, getpid(), getpid());
    PUT(uint64_t, (uintptr_t)inner, (uintptr_t)old, (uintptr_t)inner, SLOT_SIZE, 0);
    load(outer, "outer");
    fflush(dump);
    run();
    run_generated(outer, old, 100000, SECONDS);
}

static void at_exit(void) {
    load(outer, "outer");
    load(inner, "inner");
    run();
    usleep(700000);
}

static void forked(void) {
    load(outer, "outer");
    load(inner, "inner");
    fflush(dump);
    if (fork() == 0) {
        run();
        _exit(0);
    }
    load(inner, "only the parent's");
    fflush(dump);
    wait(NULL);
}

static void lines(void) {
    begin_record(LINES, 16 + 2 * 16 + sizeof("loop.toy") + sizeof("\xff"));
    PUT(uint64_t, (uintptr_t)inner, 2, (uintptr_t)inner);
    PUT(uint32_t, 10, 0);
    put("loop.toy", sizeof("loop.toy"));
    PUT(uint64_t, (uintptr_t)inner + 4);
    PUT(uint32_t, 11, 0);
    put("\xff", sizeof("\xff"));
    load(inner, "inner");
    load(outer, "outer");
    fflush(dump);
    run();
}

static void damaged(void) {
    load(outer, "outer");
    PUT(uint64_t, 0, 0);
    plain();
}

#ifdef CALLS_BARE
static void unwinding(void) {
    emit(outer, CALLS_BARE);
    begin_record(UNWINDING, 24 + 52);
    PUT(uint64_t, 52, 0, 52);
    /* The common entry: the CFA is rsp + 8, and the return address is below it. */
    PUT(uint32_t, 20, 0);
    PUT(uint8_t, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0);
    /* It is rsp + 32 from the fourth byte to the tenth. */
    PUT(int32_t, 20, 28, -(SLOT_SIZE + 32), SLOT_SIZE);
    PUT(uint8_t, 0, 0x44, 0x0e, 32, 0x46, 0x0e, 8, 0);
    PUT(uint32_t, 0);
    plain();
}
#endif

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        SCENE(plain),
        SCENE(reuse),
        SCENE(move),
        SCENE(at_exit),
        SCENE(forked),
        SCENE(lines),
        SCENE(damaged),
#ifdef CALLS_BARE
        SCENE(unwinding),
#endif
        {0},
    };
    outer = emit(code_space(), CALLS);
    inner = emit(outer + SLOT_SIZE, SPINS);
    char path[4096];
    snprintf(path, sizeof(path), "%s/jit-%d.dump", argv[2], getpid());
    dump = fopen(path, "w+");
    if (!dump ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    PUT(uint32_t, 0x4a695444, 1, 40, 0, 0, getpid());
    PUT(uint64_t, 0, 0);
    play(scenes, argv[1]);
    return fclose(dump);
}

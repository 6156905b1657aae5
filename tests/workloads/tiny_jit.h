/* Makes real functions at run time. Each takes a function to call, or a count to spin for. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

#define SLOT_SIZE 64

struct template {
    const char *bytes;
    size_t size;
};
#define TEMPLATE(bytes) ((struct template){bytes, sizeof(bytes) - 1})

/* CALLS(turns, callee) and SPINS(turns) keep a frame pointer. The bare ones do not. */
#ifdef __x86_64__
#define SPIN_LOOP "\x90\x90\x48\xff\xcf\x75\xf9"
#define CALLS TEMPLATE("\x55\x48\x89\xe5\xff\xd6\x5d\xc3")
#define SPINS TEMPLATE("\x55\x48\x89\xe5" SPIN_LOOP "\x5d\xc3")
#define SPINS_BARE TEMPLATE(SPIN_LOOP "\xc3")
/* Takes 24 bytes of stack from its fourth byte on. */
#define CALLS_BARE TEMPLATE("\x48\x83\xec\x18\xff\xd6\x48\x83\xc4\x18\xc3")
#else
#define ENTER "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91"
#define LEAVE "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#define CALLS TEMPLATE(ENTER "\x20\x00\x3f\xd6" LEAVE)
#define SPINS TEMPLATE(ENTER "\x00\x04\x00\xf1\xe1\xff\xff\x54" LEAVE)
#endif

static inline char *code_space(void) {
    return mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                0);
}

static inline char *emit(char *at, struct template template) {
    memcpy(at, template.bytes, template.size);
    __builtin___clear_cache(at, at + template.size);
    return at;
}

FRAME static void run_generated(char *caller, char *callee, long turns, double seconds) {
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (long done = 0; done < 1000000; done += turns)
            ((void (*)(long, void *))caller)(turns, callee);
    }
}

struct scene {
    const char *name;
    void (*play)(void);
};
#define SCENE(name)                                                                                \
    { #name, name }

static inline void play(const struct scene *scenes, const char *name) {
    for (; scenes->name; scenes++) {
        if (strcmp(name, scenes->name) == 0)
            scenes->play();
    }
}

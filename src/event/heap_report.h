/* What -e heap hears from the injected library, or from the programs at its probes.
 *
 * Both sample by bytes in the same way, which is here too. Shared with the BPF programs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HEAP_LIBRARY_NAME "libscorch-heap.so"
/* A process that cannot reach scorch maps an empty file of this name, which the kernel reports. */
#define HEAP_UNREACHED_NAME "scorch-unreached"
/* And this one if it stops reporting, as it is about to enter a seccomp sandbox. */
#define HEAP_SANDBOXED_NAME "scorch-sandboxed"
#define SMALLEST_FOLLOWED_MAPPING (UINT64_C(64) << 10)
#define LONGEST_HEAP_INTERVAL (UINT64_C(1) << 32)

enum heap_news {
    /* Samples, which have a stack. */
    HEAP_NEW_BLOCK,
    HEAP_NEW_MAPPING,
    HEAP_NEW_JAVA, /* `address` is the class */
    HEAP_NEW_GO,   /* `address` is Go's own interval if it picked the object, and else 0 */
    /* The rest have none. */
    HEAP_RETURNED, /* the call at `sp` gave `address`, which is 0 if it failed */
    HEAP_RELEASED, /* comes before the block can be anyone else's */
    HEAP_RESTORED, /* the realloc that released it has failed */
    HEAP_UNMAPPED,
    HEAP_REMAPPED,   /* from `old_address` */
    HEAP_GO_STOPPED, /* Go does not sample in this process, after all */
};

enum {
    HEAP_AWAITS_RETURN = 1, /* the address comes with a HEAP_RETURNED */
    HEAP_IS_UNFOLLOWED = 2, /* its release will not be told */
    HEAP_SEES_PYTHON = 4,   /* the library counts this process's Python objects one by one */
};

struct heap_report {
    uint8_t news, flags;
    uint8_t stretch; /* how many times the interval has been doubled, for the budget */
    uint8_t padding[3];
    uint16_t outer_return; /* the low bits of where the call at `sp` returns to */
    uint64_t address, size;
    uint64_t weight; /* the bytes that a sample stands for */
    union {
        /* Of a probe's sample: the thread's previous call, which this one may be part of. */
        uint64_t sp;
        uint64_t old_address;
    };
    uint64_t calls; /* of a probe's sample: the thread's allocations since its last one */
};

/* Cuts the bytes that a thread allocates into stretches of one interval, and samples one byte of
 * each at random. So no byte is likelier than another, no loop can keep step with the samples, and
 * the total is right to within an interval. All zeroes is a new one, but for `randomness`. */
struct byte_sampler {
    uint64_t to_point; /* bytes up to and including the next that is sampled */
    uint64_t beyond;   /* from there to the end of its stretch */
    uint64_t length;   /* of that stretch */
    uint64_t randomness;
};

/* Returns the bytes that this allocation stands for: mostly 0, and exact from `interval` on. */
static inline __attribute__((always_inline)) uint64_t
byte_sampler_take(struct byte_sampler *sampler, uint64_t size, uint64_t interval) {
    enum { MOST_POINTS = 3 }; /* a new sampler's, which weighs nothing, and two close together */
    if (size >= interval)
        return size;
    uint64_t weight = 0;
    for (int point = 0; point < MOST_POINTS && size >= sampler->to_point; point++) {
        uint64_t draw = sampler->randomness += UINT64_C(0x9e3779b97f4a7c15);
        draw = (draw ^ draw >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        draw = (draw ^ draw >> 27) * UINT64_C(0x94d049bb133111eb);
        uint64_t offset = (draw ^ draw >> 31) % interval + 1;
        weight += sampler->length;
        sampler->to_point += sampler->beyond + offset;
        sampler->beyond = interval - offset;
        sampler->length = interval;
    }
    sampler->to_point -= size;
    return weight;
}

/* Whether mmap's arguments ask for memory to use. The others reserve addresses, make a stack or
 * fill in a reservation, as the heaps of runtimes do. The numbers are the same on both machines. */
static inline __attribute__((always_inline)) bool
heap_follows_mapping(uint64_t size, uint32_t protection, uint32_t flags) {
    enum { WRITE = 2, ANONYMOUS = 0x20 };
    enum { FIXED = 0x10, GROWS_DOWN = 0x100, NO_RESERVE = 0x4000, STACK = 0x20000 };
    return size >= SMALLEST_FOLLOWED_MAPPING && protection & WRITE &&
           (flags & (ANONYMOUS | FIXED | GROWS_DOWN | NO_RESERVE | STACK)) == ANONYMOUS;
}

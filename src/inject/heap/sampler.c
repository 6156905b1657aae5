#include "inject/heap/sampler.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "event/heap_report.h"
#include "inject/heap/next.h"
#include "inject/heap/pymalloc.h"
#include "inject/stack_copy.h"

/* The budget for copies, in bytes. Each STEP beyond the burst doubles the interval. */
#define BYTES_A_SECOND (24 << 20)
#define BURST (16 << 20)
#define STEP (1 << 20)
/* What a stack costs besides its bytes, mostly for unwinding. */
#define FIXED_COST 8192
#define QUIET (UINT64_MAX / 2)
/* Begins the settings of the programs that a sandboxed one starts, as they inherit its filter. */
#define RETIRED_MARK '-'
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

__thread uint64_t bytes_unsampled;
static __thread struct {
    struct byte_sampler blocks, mappings;
    uint64_t granted; /* what bytes_unsampled was last set to */
} thread;

static enum { UNSTARTED, STARTING, STARTED, FAILED } state;
static _Atomic bool has_mapped;
/* Written under the channel's lock. */
static _Atomic uint64_t debt_paid_at;

/* Neither glibc nor musl has both in its shared library. */
int register_at_fork(void (*)(void), void (*)(void), void (*)(void),
                     void *) __asm__("__register_atfork") __attribute__((weak));
int at_fork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork")
    __attribute__((weak));

/* Or else every child would sample the same bytes as its siblings. */
static void begin_child(void) {
    if (channel_has_ended())
        return;
    followed.owner = getpid();
    memset(&thread, 0, sizeof(thread));
    bytes_unsampled = 0;
    has_mapped = false;
}

/* scorch sees every executable mapping, and needs no socket for that. */
static void signal_by_mapping(const char *name) {
    int saved_errno = errno;
    long file = syscall(SYS_memfd_create, name, MFD_CLOEXEC);
    if (file >= 0) {
        long start = syscall(SYS_mmap, NULL, 1L, (long)PROT_EXEC, (long)MAP_PRIVATE, file, 0L);
        if (start != -1)
            syscall(SYS_munmap, start, 1L);
        syscall(SYS_close, file);
    }
    errno = saved_errno;
}

static bool is_retired(void) {
    return *(getenv(INJECTED_HEAP_SETTINGS) ?: "") == RETIRED_MARK;
}

void sampler_retire(void) {
    char *settings = getenv(INJECTED_HEAP_SETTINGS);
    /* An earlier filter may forbid the signal too. */
    if (!channel_mute() || is_retired())
        return;
    signal_by_mapping(HEAP_SANDBOXED_NAME);
    if (settings && *settings)
        *settings = RETIRED_MARK;
}

/* Other libraries' constructors run before ours, and allocate. Before even the C library's, there
 * is no environment. */
static bool start(void) {
    if (state != UNSTARTED || !environ)
        return state == STARTED;
    if (is_retired()) {
        state = FAILED;
        return false;
    }
    int saved_errno = errno;
    state = STARTING;
    bool is_ready = channel_prepare(INJECTED_HEAP_SETTINGS, RING_AS_NEEDED) &&
                    channel_settings.period && followed_prepare();
    if (!is_ready)
        signal_by_mapping(HEAP_UNREACHED_NAME);
    followed.owner = getpid();
    state = is_ready ? STARTED : FAILED;
    errno = saved_errno;
    return is_ready;
}

__attribute__((constructor)) static void set_up(void) {
    int saved_errno = errno;
    bool is_started = start();
    /* What is allocated here is not the program's. */
    uint64_t unsampled = bytes_unsampled;
    bytes_unsampled = QUIET;
    next_resolve_all();
    if (is_started) {
        if (register_at_fork)
            register_at_fork(NULL, NULL, begin_child, NULL);
        else if (at_fork)
            at_fork(NULL, NULL, begin_child);
        pymalloc_follow();
    }
    bytes_unsampled = unsampled;
    errno = saved_errno;
}

static uint64_t time_to_pay(uint64_t bytes) {
    return bytes * SECOND / BYTES_A_SECOND;
}

/* An interval of one byte asks for everything. */
static unsigned current_stretch(void) {
    uint64_t free_until = clock_now() + time_to_pay(BURST), paid_at = debt_paid_at;
    if (channel_settings.period == 1 || paid_at <= free_until)
        return 0;
    unsigned most =
        __builtin_clzll(channel_settings.period) - __builtin_clzll(LONGEST_HEAP_INTERVAL);
    return MIN(1 + (paid_at - free_until) / time_to_pay(STEP), most);
}

static void write_sample(const struct heap_report *report) {
    size_t copied = stack_copy_write(INJECTED_HEAP, report, sizeof(*report));
    if (!copied)
        channel_count_dropped();
    debt_paid_at = MAX(debt_paid_at, clock_now()) + time_to_pay(copied + FIXED_COST);
}

/* The child of a vfork has its parent's memory, and must not take its parent's ring. */
static bool owns_memory(void) {
    int owner = 0, self = getpid();
    return followed.owner == self ||
           atomic_compare_exchange_strong(&followed.owner, &owner, self) || owner == self;
}

/* A handler that ran under the lock might never return, or wait for a thread that wants it. */
static void tell(const struct heap_report *report) {
    const uint64_t held_back = ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) |
                                 SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP));
    uint64_t mask;
    if (channel_has_ended() || !owns_memory() ||
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held_back, &mask, sizeof(mask)) != 0)
        return;
    if (channel_lock()) {
        if (report->weight)
            write_sample(report);
        else
            channel_write(INJECTED_HEAP, report, sizeof(*report));
        channel_unlock();
    } else if (channel_was_refused()) {
        signal_by_mapping(HEAP_UNREACHED_NAME);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static struct heap_report weigh(struct byte_sampler *sampler, const void *address, size_t size) {
    struct heap_report report = {.flags = pymalloc_is_followed() ? HEAP_SEES_PYTHON : 0,
                                 .stretch = current_stretch(),
                                 .address = (uintptr_t)address,
                                 .size = size};
    sampler->randomness = sampler->randomness ?: clock_now() * (uintptr_t)sampler;
    report.weight = byte_sampler_take(sampler, size, channel_settings.period << report.stretch);
    return report;
}

void sampler_consider(const void *block, size_t size) {
    if (!start() || channel_has_ended()) {
        bytes_unsampled = state >= STARTED ? QUIET : 0;
        return;
    }
    uint64_t before = bytes_unsampled;
    thread.blocks.to_point -= thread.granted - before;
    struct heap_report report = weigh(&thread.blocks, block, size);
    /* No more than an interval, so that every large block comes here. */
    uint64_t granted = MIN(thread.blocks.to_point, channel_settings.period << report.stretch);
    /* It has to change, and 1 covers no more than 0 does. */
    if (granted == before)
        granted = granted ? granted - 1 : 1;
    bytes_unsampled = thread.granted = granted;
    if (!report.weight)
        return;
    report.news = HEAP_NEW_BLOCK;
    report.flags |= followed_add(block) ? 0 : HEAP_IS_UNFOLLOWED;
    tell(&report);
}

bool sampler_release(const void *block) {
    bool was_followed = followed_remove(block);
    if (was_followed)
        tell(&(struct heap_report){HEAP_RELEASED, .address = (uintptr_t)block});
    return was_followed;
}

void sampler_restore(const void *block) {
    if (followed_add(block))
        tell(&(struct heap_report){HEAP_RESTORED, .address = (uintptr_t)block});
}

void sampler_map(const void *address, size_t size) {
    if (!start() || channel_has_ended())
        return;
    struct heap_report report = weigh(&thread.mappings, address, size);
    if (!report.weight)
        return;
    report.news = HEAP_NEW_MAPPING;
    has_mapped = true;
    tell(&report);
}

void sampler_unmap(const void *address, size_t size) {
    if (has_mapped)
        tell(&(struct heap_report){HEAP_UNMAPPED, .address = (uintptr_t)address, .size = size});
}

void sampler_remap(const void *old_address, const void *address, size_t size) {
    if (has_mapped)
        tell(&(struct heap_report){HEAP_REMAPPED, .address = (uintptr_t)address, .size = size,
                                   .old_address = (uintptr_t)old_address});
}

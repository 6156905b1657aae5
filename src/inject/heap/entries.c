/* The functions that a program calls in place of its allocator's. Each forwards the call as it is,
 * so the program keeps its allocator, and gets the very blocks that it would have got. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "event/heap_report.h"
#include "inject/channel.h"
#include "inject/heap/next.h"
#include "inject/heap/pymalloc.h"
#include "inject/heap/sampler.h"
#include "inject/heap/sandbox.h"

#define NEXT(name) ((__typeof__(&own_##name))next_address(&next_##name))
/* Begins the definition of `symbol`. The C headers' own declarations stay out of the way. */
#define ENTRY(result, name, symbol, stand_in, ...)                                                 \
    DEFINE_NEXT(next_##name, symbol, stand_in);                                                    \
    EXPORTED result own_##name(__VA_ARGS__) __asm__(symbol);                                       \
    result own_##name(__VA_ARGS__)

static __attribute__((noinline)) void *malloc_slowly(size_t size);

/* No allocator makes this of its other functions, so the call need not come back here. */
ENTRY(void *, malloc, "malloc", NULL, size_t size) {
    if (__builtin_expect(size >= bytes_unsampled, 0))
        return malloc_slowly(size);
    bytes_unsampled -= size;
    return NEXT(malloc)(size);
}

static void *malloc_slowly(size_t size) {
    return COUNTED(size, NEXT(malloc)(size));
}

static __attribute__((noinline)) void free_slowly(void *block);

ENTRY(void, free, "free", NULL, void *block) {
    if (followed_may_have(block))
        free_slowly(block);
    else
        NEXT(free)(block);
}

static void free_slowly(void *block) {
    sampler_release(block);
    NEXT(free)(block);
}

ENTRY(void *, calloc, "calloc", NULL, size_t count, size_t size) {
    return COUNTED(count * size, NEXT(calloc)(count, size));
}

ENTRY(void *, realloc, "realloc", NULL, void *block, size_t size) {
    return RECOUNTED(block, size, NEXT(realloc)(block, size));
}

ENTRY(int, posix_memalign, "posix_memalign", NULL, void **block, size_t alignment, size_t size) {
    uint64_t before = bytes_unsampled;
    int failure = NEXT(posix_memalign)(block, alignment, size);
    if (!failure)
        count_block(*block, size, before);
    return failure;
}

ENTRY(void *, aligned_alloc, "aligned_alloc", NULL, size_t alignment, size_t size) {
    return COUNTED(size, NEXT(aligned_alloc)(alignment, size));
}

ENTRY(void *, memalign, "memalign", NULL, size_t alignment, size_t size) {
    return COUNTED(size, NEXT(memalign)(alignment, size));
}

/* Stand-ins, for a name that is called although nothing else defines it. */

static void *plainly(size_t size) {
    return NEXT(malloc)(size);
}

static void *aligned(size_t size, size_t alignment) {
    return NEXT(memalign)(alignment, size);
}

static void *page_aligned(size_t size) {
    return aligned(size, LARGEST_PAGE);
}

static void *resize_array(void *block, size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL : NEXT(realloc)(block, size);
}

static void free_plainly(void *block) {
    NEXT(free)(block);
}

ENTRY(void *, reallocarray, "reallocarray", resize_array, void *block, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NEXT(reallocarray)(block, count, size);
    return RECOUNTED(block, total, NEXT(reallocarray)(block, count, size));
}

/* Whatever follows the first argument is passed on: an alignment, a size, flags or a tag. */
#define ALLOCATING(symbol, stand_in)                                                               \
    ENTRY(void *, symbol, #symbol, stand_in, size_t size, uintptr_t second, uintptr_t third) {     \
        return COUNTED(size, NEXT(symbol)(size, second, third));                                   \
    }
#define RELEASING(symbol)                                                                          \
    ENTRY(void, symbol, #symbol, free_plainly, void *block, uintptr_t second, uintptr_t third) {   \
        release_block(block);                                                                      \
        NEXT(symbol)(block, second, third);                                                        \
    }

ALLOCATING(valloc, page_aligned)
ALLOCATING(pvalloc, page_aligned)
RELEASING(free_sized)
RELEASING(free_aligned_sized)
RELEASING(dallocx)
RELEASING(sdallocx)

/* operator new and delete. Those of jemalloc, tcmalloc and mimalloc do not call malloc. */
#define OPERATORS(new, delete)                                                                     \
    ALLOCATING(new##m, plainly)                                                                    \
    ALLOCATING(new##mRKSt9nothrow_t, plainly)                                                      \
    ALLOCATING(new##mSt11align_val_t, aligned)                                                     \
    ALLOCATING(new##mSt11align_val_tRKSt9nothrow_t, aligned)                                       \
    RELEASING(delete##Pv)                                                                          \
    RELEASING(delete##Pvm)                                                                         \
    RELEASING(delete##PvRKSt9nothrow_t)                                                            \
    RELEASING(delete##PvSt11align_val_t)                                                           \
    RELEASING(delete##PvmSt11align_val_t)                                                          \
    RELEASING(delete##PvSt11align_val_tRKSt9nothrow_t)
OPERATORS(_Znw, _Zdl)
OPERATORS(_Zna, _Zda)

ENTRY(void *, mmap, "mmap", NULL, void *wanted, size_t size, int protection, int flags, int file,
      off_t offset) {
    void *start = NEXT(mmap)(wanted, size, protection, flags, file, offset);
    if (start != MAP_FAILED && heap_follows_mapping(size, protection, flags) &&
        !pymalloc_is_growing())
        sampler_map(start, size);
    return start;
}
EXPORTED __typeof__(own_mmap) own_mmap64 __asm__("mmap64") __attribute__((alias("mmap")));

ENTRY(int, munmap, "munmap", NULL, void *start, size_t size) {
    sampler_unmap(start, size);
    return NEXT(munmap)(start, size);
}

ENTRY(void *, mremap, "mremap", NULL, void *old_start, size_t old_size, size_t size, int flags,
      ...) {
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    void *start = NEXT(mremap)(old_start, old_size, size, flags, wanted);
    if (start != MAP_FAILED)
        sampler_remap(old_start, start, size);
    return start;
}

/* The two ways to set a seccomp filter, which may forbid what a sample takes. */

ENTRY(int, prctl, "prctl", NULL, int option, uintptr_t second, uintptr_t third, uintptr_t fourth,
      uintptr_t fifth) {
    if (sandbox_would_punish(SYS_prctl, option, second, third))
        sampler_retire();
    return NEXT(prctl)(option, second, third, fourth, fifth);
}

ENTRY(long, syscall, "syscall", NULL, long call, uintptr_t first, uintptr_t second, uintptr_t third,
      uintptr_t fourth, uintptr_t fifth, uintptr_t sixth) {
    if (sandbox_would_punish(call, first, second, third))
        sampler_retire();
    return NEXT(syscall)(call, first, second, third, fourth, fifth, sixth);
}

/* AddressSanitizer would otherwise end a program in which it is not the first library. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) {
    return "verify_asan_link_order=0";
}

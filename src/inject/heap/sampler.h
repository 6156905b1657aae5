/* Picks allocations by their bytes, and tells scorch of those and of their release. */
#pragma once

#include <stddef.h>

#include "inject/heap/followed.h"

/* A smaller allocation of this thread's is only subtracted. Any allocation that counts changes it,
 * which is how a caller can tell that one did. */
extern __thread uint64_t bytes_unsampled __attribute__((visibility("hidden")));

/* Takes a block that `bytes_unsampled` does not cover. */
void sampler_consider(const void *block, size_t size);
/* Returns whether the block was one of the samples. */
bool sampler_release(const void *block);
void sampler_restore(const void *block);

void sampler_map(const void *start, size_t size);
void sampler_unmap(const void *start, size_t size);
void sampler_remap(const void *old_start, const void *start, size_t size);
/* Says so to scorch, and makes no system call after, here or in any descendant. */
void sampler_retire(void);

/* Counts a block, unless one of ours that made it already has, as operator new's malloc does.
 * Nothing is set while the allocator runs, so it may throw or switch stacks. */
static inline void *count_block(void *block, size_t size, uint64_t unsampled_before) {
    if (bytes_unsampled != unsampled_before || !block)
        return block;
    if (__builtin_expect(size < unsampled_before, 1))
        bytes_unsampled = unsampled_before - size;
    else
        sampler_consider(block, size);
    return block;
}

#define COUNTED(size, call)                                                                        \
    ({                                                                                             \
        uint64_t before_ = bytes_unsampled;                                                        \
        count_block(call, size, before_);                                                          \
    })

static inline bool release_block(const void *block) {
    return followed_may_have(block) && sampler_release(block);
}

/* For realloc and its like. The old block goes first, as another thread may be given it at once. */
#define RECOUNTED(old, size, call)                                                                 \
    ({                                                                                             \
        bool was_followed_ = release_block(old);                                                   \
        void *block_ = COUNTED(size, call);                                                        \
        if (was_followed_ && !block_ && (size))                                                    \
            sampler_restore(old);                                                                  \
        block_;                                                                                    \
    })

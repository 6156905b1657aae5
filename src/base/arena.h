/* Many small allocations that never move and are freed together. All zeroes is an empty arena. */
#pragma once

#include "base/vector.h"

struct arena {
    VECTOR(void *) blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_allocate(struct arena *arena, size_t size);
/* A terminated copy. */
char *arena_copy_text(struct arena *arena, const char *text, size_t length);
void arena_free(struct arena *arena);

#include "base/arena.h"

enum { ALIGNMENT = 8, FIRST_BLOCK = 1024, MOST_DOUBLINGS = 8 };

void *arena_allocate(struct arena *arena, size_t size) {
    size = roundup(size, ALIGNMENT);
    if (size > arena->left || !arena->next) {
        arena->left = MAX(size, (size_t)FIRST_BLOCK << MIN(arena->blocks.count, MOST_DOUBLINGS));
        arena->next = xcalloc(1, arena->left);
        vector_push(&arena->blocks, arena->next);
    }
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length) {
    return memcpy(arena_allocate(arena, length + 1), text, length);
}

void arena_free(struct arena *arena) {
    VECTOR_EACH(block, &arena->blocks)
        free(*block);
    vector_free(&arena->blocks);
    *arena = (struct arena){0};
}

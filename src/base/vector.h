/* A growable typed array. All zeroes is an empty vector; growing moves the items. */
#pragma once

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more items. */
#define vector_reserve(vector, extra)                                                              \
    ({                                                                                             \
        __auto_type reserving_ = (vector);                                                         \
        size_t needed_ = reserving_->count + (extra);                                              \
        if (needed_ > reserving_->capacity || !reserving_->items) {                                \
            reserving_->capacity = MAX(needed_, reserving_->capacity * 2 + 4);                     \
            reserving_->items = xreallocarray(reserving_->items, reserving_->capacity,             \
                                              sizeof(*reserving_->items));                         \
        }                                                                                          \
    })

#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        __auto_type pushing_ = (vector);                                                           \
        __typeof__(*pushing_->items) pushed_ = __VA_ARGS__;                                        \
        vector_reserve(pushing_, 1);                                                               \
        pushing_->items[pushing_->count++] = pushed_;                                              \
        (void)0;                                                                                   \
    })

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)  \
                     : (void)0)

#define vector_free(vector) (free((vector)->items), (void)memset((vector), 0, sizeof(*(vector))))

/* `item` points at each element in turn. Also walks a TABLE. */
#define VECTOR_EACH(item, vector)                                                                  \
    for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count;     \
         item++)

/* Frees a local vector's items at scope exit. */
#define AUTO_VECTOR AUTO(free)

/* For qsort: negative, zero or positive, without overflow. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* Owned strings. */
typedef VECTOR(char *) string_list;

static inline void string_list_free(string_list *list) {
    VECTOR_EACH(text, list)
        free(*text);
    vector_free(list);
}

/* Takes `text`, and keeps it unless the list has it already. */
static inline void string_list_add_once(string_list *list, char *text) {
    VECTOR_EACH(known, list) {
        if (strcmp(*known, text) == 0) {
            free(text);
            return;
        }
    }
    vector_push(list, text);
}

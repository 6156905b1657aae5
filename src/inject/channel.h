/* The process's end of its ring to scorch.
 *
 * Everything in this folder runs inside someone else's program. It keeps no descriptor open, raises
 * no signal, prints nothing, leaves errno alone and never waits for scorch. Once scorch has
 * finished or died, it goes quiet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "event/injected.h"

#define EXPORTED __attribute__((visibility("default")))

struct channel_settings {
    uint64_t period;
    bool wants_lines;
};

/* When the ring gets its pages. */
enum ring_use { RING_AT_ONCE, RING_AS_NEEDED };

/* Before anything else: reads the settings from this variable of the environment. */
bool channel_prepare(const char *variable, enum ring_use use);
/* Connects at the first call in each process, also after a fork. */
bool channel_is_open(void);
/* Whether it will never be open again in this process, and whether it never was, either. */
bool channel_has_ended(void);
bool channel_was_refused(void);
/* Ends it for this process and its forks, with no system call after. False if that was done before.
 */
bool channel_mute(void);
/* Valid once it is prepared. */
extern struct channel_settings channel_settings;

/* Keeps other threads out until channel_unlock. False if it is closed, or if this thread is already
 * inside, as in a signal handler. */
bool channel_lock(void);
void channel_unlock(void);

/* With the lock held. Starts a record that has this body, and room for `extra` bytes after it. NULL
 * if the ring is too full: records with extra bytes leave its last quarter to those without. */
struct injected_header *channel_begin(enum injected_type type, const void *body, size_t body_size,
                                      size_t extra);
/* Publishes it, with the `extra` bytes that were used. */
void channel_commit(struct injected_header *record, size_t extra);
/* With the lock held. A whole record, which is counted if it has to be dropped. */
bool channel_write(enum injected_type type, const void *body, size_t body_size);
/* With the lock held. For a record that found no room. */
void channel_count_dropped(void);
/* With the lock held. The hash by which records name a text, which scorch is told if need be. */
uint64_t channel_text(const char *text);

/* These take the lock. */
void channel_send(enum injected_type type, const void *body, size_t body_size);
void channel_status(enum injected_state state, const char *detail, uint32_t count);

/* Has a function run at exit, before whatever was registered earlier. */
void run_at_exit(void (*function)(void *));

static inline size_t padded_to_words(size_t size) {
    return (size + 7) & ~(size_t)7;
}

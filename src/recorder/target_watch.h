/* Notices when the target, or the command that sets the length, has ended. */
#pragma once

#include <poll.h>

#include "capture/plan.h"

struct watched_task {
    uint32_t id;
    int handle; /* readable once it has ended; -1 for a thread, or before Linux 5.3 */
    bool is_thread, has_ended;
};

struct target_watch {
    VECTOR(struct watched_task) tasks;
    uint32_t command; /* its pid, or 0 */
};

void target_watch_open(struct target_watch *watch, const struct target *target, uint32_t command);
void target_watch_close(struct target_watch *watch);

/* Sleeps at most `timeout`. Returns whether `file`, which may be -1, is readable. */
bool target_watch_sleep(struct target_watch *watch, uint64_t timeout, int file);
/* The command stays to be waited for. */
bool target_watch_has_ended(const struct target_watch *watch);

/* The target in words, which the caller frees; and a short name for it. */
char *target_describe(const struct target *target, char *const *command);
char *target_short_name(const struct target *target, char *const *command);

/* A command that is forked, but held back before its exec until we are recording. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/vector.h"

struct launch {
    uint32_t pid; /* 0 if there is none */
    int gate;     /* -1 once it is released */
    const char *program;
};

/* `environment` has NAME=VALUE entries to add to ours. The command starts with `signal_mask`, or
 * with our own if that is NULL. */
MUST_USE struct error *launch_prepare(struct launch *launch, char *const *command,
                                      const string_list *environment, const sigset_t *signal_mask);
/* Returns once the exec has happened or failed. */
MUST_USE struct error *launch_release(struct launch *launch);
/* Ends a command that was never released, and does nothing to any other. */
void launch_cancel(struct launch *launch);

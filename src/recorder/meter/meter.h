/* One kind of measurement, chosen by -e: which events to open, and what their samples weigh. */
#pragma once

#include "capture/perf_open.h"
#include "profile/profile.h"
#include "recorder/options.h"

struct tally;
struct worker;

struct meter_setup {
    const struct record_options *options;
    const struct perf_rights *rights;
    struct capture_plan *plan; /* has the target; a launched command is forked, but not yet run */
    string_list *warnings;     /* told to the user before recording starts */
};

struct meter {
    /* Adds the plan's sources. `state` is closed even if this fails, unless it is left NULL. */
    struct error *(*open)(const struct meter_setup *setup, void **state);
    /* In the worker thread: every event of a task, before the process table has it, and losses. */
    void (*observe)(void *state, struct worker *worker, const struct event *event);
    /* In the worker thread, or NULL: settles the window, and carries what is pending to `next`. */
    void (*cut)(void *state, struct worker *worker, struct tally *next, const struct event *event);
    /* In the thread that names: the event, unit, title, palette and notes of a finished window. */
    void (*describe)(const void *state, struct profile *profile);
    void (*close)(void *state);
};

extern const struct meter cpu_meter;

MUST_USE struct error *meter_find(const char *event, const struct meter **meter);

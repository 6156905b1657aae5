/* The kernel's catalogue of tracepoints. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vector.h"

/* A descriptor of its top folder. Where it is not mounted, the descriptor is a mount of its own,
 * which is attached nowhere and ends with it. `what` needs it, as the error says. */
MUST_USE struct error *tracefs_open(const char *what, int *tracefs);

/* Tracepoints are named "subsystem:name". */

/* Sorted. The pattern is a shell's. */
string_list tracefs_match(int tracefs, const char *pattern);
/* Sets the type and the config. False if there is no such tracepoint. */
bool tracefs_select(int tracefs, const char *name, struct perf_event_attr *attributes);
/* Where a field is in a sample's raw data, or -1. */
int tracefs_field_offset(int tracefs, const char *name, const char *field);

/* A file's contents, which the caller frees, or NULL. */
char *tracefs_read(int tracefs, const char *path);

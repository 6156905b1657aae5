/* Downloads debug files from the servers of DEBUGINFOD_URLS.
 *
 * libdebuginfod brings libcurl and a TLS library, which take milliseconds and megabytes to load, so
 * it is loaded at the first download and not linked. */
#pragma once

#include "base/memory.h"

struct debuginfod;

bool debuginfod_is_built_in(void);

struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *debuginfod);

/* A descriptor for the cached file, or -1. Has the form of `debug_search.fetch`. */
int debuginfod_fetch(void *debuginfod, const char *build_id);
/* Why downloads fail, as a clause: "DEBUGINFOD_URLS is not set". */
const char *debuginfod_failure(const struct debuginfod *debuginfod);

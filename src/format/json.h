/* The formats that are JSON documents. */
#pragma once

#include <jansson.h>

#include "format/reader.h"

DEFINE_AUTO(json_t *, json_decref)

/* The .cpuprofile of Chrome and Node. */
MUST_USE struct error *cpuprofile_read(struct reading *reading, const json_t *document);

MUST_USE struct error *speedscope_read(struct reading *reading, const json_t *document);
/* One sampled profile, in time order if the profile has times. */
MUST_USE struct error *speedscope_write(FILE *out, const struct profile *profile);

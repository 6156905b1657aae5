/* Reads a profile in any known format, recognised by its content, plain or gzipped. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* All zeroes gives the defaults. */
struct load_options {
    bool keeps_timeline;
    const char *event; /* which event or sample type to read, if the file has several */
    /* Gets a line for what was skipped or chosen. The profile's notes get it too. May be NULL. */
    string_list *warnings;
};

/* "-" is standard input. The caller frees the profile. */
MUST_USE struct error *profile_load(const char *path, const struct load_options *options,
                                    struct profile **profile);

/* The two pictures of a profile, and the options they share with flamegraph.pl. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* All zeroes gives the defaults. */
struct draw_options {
    const char *title, *subtitle;
};

MUST_USE struct error *svg_write(FILE *out, const struct profile *profile,
                                 const struct draw_options *options);
MUST_USE struct error *html_write(FILE *out, const struct profile *profile,
                                  const struct draw_options *options);

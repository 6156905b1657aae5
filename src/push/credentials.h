/* A bearer token, or USER:PASSWORD. No error shows it, nor the name of its file, which may be the
 * secret itself typed in the wrong place. */
#pragma once

#include "base/error.h"
#include "push/options.h"

struct credentials {
    bool is_basic;
    const char *file; /* or NULL */
    char *secret;     /* or NULL if there are none */
};

/* Takes them out of the environment, so that a launched command does not inherit them. They must be
 * freed even if this fails. */
MUST_USE struct error *credentials_open(struct credentials *credentials,
                                        const struct push_options *options);
/* Reads the file again, since tokens are rotated. */
MUST_USE struct error *credentials_refresh(struct credentials *credentials);
void credentials_free(struct credentials *credentials);

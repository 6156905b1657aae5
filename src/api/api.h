/* What the public handles hide, and what the files of the public interface share. */
#pragma once

#include <scorch/scorch.h>

#include "base/error.h"
#include "profile/profile.h"

struct scorch_profile {
    struct profile *profile;
    string_list summary;
};

/* Both take their argument. */
struct scorch_profile *api_profile(struct profile *profile);
struct scorch_error *api_error(struct error *error);

/* Copies the caller's options, which may be NULL or of an older or a newer version, over the
 * `size` zeroes at `ours`. */
MUST_USE struct error *api_read_options(void *ours, size_t size, const void *theirs);

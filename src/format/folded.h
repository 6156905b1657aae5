/* Folded stacks: "outermost;...;leaf WEIGHT", or "... BEFORE AFTER" for a comparison. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

bool folded_is_stack_line(struct span line);
MUST_USE struct error *folded_read(struct input *input, struct profile *profile);

/* `raw_names` leaves control characters and stray bytes as they are, as the Perl scripts do. */
void folded_write(FILE *out, const struct profile *profile, bool raw_names);

/* The frame that a name in folded text stands for, its ending turned into a kind. */
uint32_t folded_frame(struct profile *profile, struct span name);

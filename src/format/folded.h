/* Folded stacks: "outermost;...;leaf WEIGHT", or "... BEFORE AFTER" for a comparison. */
#pragma once

#include "format/reader.h"

bool folded_is_stack_line(struct span line);
format_reader folded_read;

/* `raw_names` leaves control characters and stray bytes as they are, as the Perl scripts do. */
void folded_write(FILE *out, const struct profile *profile, bool raw_names);

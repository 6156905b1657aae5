/* From a tally to a profile: each distinct address is named once, and stacks are merged by name. */
#pragma once

#include "recorder/tally.h"
#include "symbolize/symbolizer.h"

/* Ends the stack of a waker that is no task. */
#define INTERRUPT_NAME "[interrupt]"

/* Takes what it can from the tally, which is then good only for freeing. */
struct profile *tally_to_profile(struct tally *tally, struct symbolizer *symbolizer);

struct resolution site_resolve(struct symbolizer *symbolizer, struct site site);

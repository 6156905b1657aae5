/* How the graph of a counter, a tracepoint or a probe is labelled. */
#pragma once

#include "profile/profile.h"

void event_style_apply(const char *event, struct profile *profile);

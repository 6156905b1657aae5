/* The flags that fill a struct draw_options. */
#pragma once

#include "cli/flags.h"

extern const struct flag draw_flags[];

/* The flags that fill a struct shape. */
#pragma once

#include "cli/flags.h"

extern const struct flag shape_flags[];
/* --lines and --no-inline for saved profiles. The recorder has its own, which also save it work. */
extern const struct flag shape_detail_flags[];

/* One step by libunwind, for CFI with DWARF expressions. It sees only the walk's copy of the stack
 * and the image's file. */
#pragma once

#include "unwind/walk.h"

/* Moves to the caller, or changes nothing and returns false. A caller's pc of 0 means the root. */
bool expression_step(struct walk *walk, const struct mapping *mapping);

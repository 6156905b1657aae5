/* From what a runtime calls a piece of its code to the frame that users see. */
#pragma once

#include "base/buffer.h"
#include "runtime/runtime.h"

/* V8's "JS:*parse /app/a.js:10:5" is "parse (/app/a.js:10)" in every tier, and a .NET method
 * loses its signature and tier. Other labels stay as they are. The result borrows `label` and
 * `storage`. */
struct frame_name jit_name(const char *label, const struct runtime_options *options,
                           buffer *storage);
bool jit_is_javascript(const char *label);

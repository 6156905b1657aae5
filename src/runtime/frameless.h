/* Code that keeps a frame pointer has none in its first and last instructions, nor in a leaf that
 * needs no frame. The frame pointer then skips the caller, so the code is read to find it. */
#pragma once

#include "runtime/runtime.h"

/* Steps interrupted generated code that no other runtime knows, so it goes last. */
extern const struct runtime frameless_runtime;

/* Declines unless the frame is interrupted and not built. */
enum walk_outcome frameless_step(const struct runtime_sample *sample, struct walk *walk);

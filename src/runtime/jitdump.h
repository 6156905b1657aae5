/* Names, lines and unwind rules for generated code, from the jit-PID.dump that a process maps. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime jitdump_runtime;

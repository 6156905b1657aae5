/* Java frames of a HotSpot VM, read from outside: no agent, no flag. See docs/java.md. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime hotspot_runtime;

/* Python functions of CPython 3.10 to 3.14, read from outside. See docs/python.md. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime cpython_runtime;

/* From a linker's symbol to the name in the source. */
#pragma once

#include "base/buffer.h"

/* Appends the name with its scopes and template arguments, but without parameters, hashes, a
 * symbol version or the ending of a compiler's clone (.cold, .isra.0). What is not C++ or Rust, or
 * is malformed, stays as it is. */
void demangle(buffer *into, const char *symbol);

/* Whether the compiler split this off a function, which then calls it: f.part.0. */
bool symbol_is_split_off(const char *symbol);

/* The full name of the function that an entry describes. */
#pragma once

#include "base/buffer.h"
#include "symbolize/dwarf/entry.h"

/* Appends nothing if it has none. `scoped` is for languages with namespaces; `outlines` is as for
 * outline_of. Returns the line on which the function is defined, or 0. */
uint32_t entry_name(buffer *into, struct intmap *outlines, struct entry_place place, bool scoped);

bool language_has_scopes(uint32_t language);

/* What one pass over a unit finds: where its functions' code is, and which scope holds what. */
#pragma once

#include "symbolize/dwarf/entry.h"

/* Offsets count from the unit's start. */
struct scope {
    uint32_t start, end;
    int32_t parent; /* an index, or -1 */
};

struct outline {
    range_index functions; /* the value is the function's offset in the unit */
    VECTOR(struct scope) scopes;
};

/* `outlines` keeps them by the unit's pointer. Releases the unit's bytes. */
const struct outline *outline_of(struct intmap *outlines, const struct unit *unit);
void outlines_free(struct intmap *outlines);

/* The namespace, type or function around an entry. */
struct entry_place outline_scope(const struct outline *outline, struct entry_place entry);

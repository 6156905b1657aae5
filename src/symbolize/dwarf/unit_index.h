/* Finds the unit with the code at an address. Start it as {file}. */
#pragma once

#include "symbolize/dwarf/entry.h"

struct unit_index {
    struct dwarf_file *file;
    bool read_listed, read_unlisted;
    /* Units in .debug_aranges, and the others. A value is an index in `starts`. */
    range_index listed, unlisted;
    VECTOR(uint64_t) starts;
};

struct unit *unit_index_find(struct unit_index *index, uint64_t address);
void unit_index_free(struct unit_index *index);

/* A file's DWARF sections, and the units in its .debug_info. */
#pragma once

#include "base/arena.h"
#include "base/intmap.h"
#include "binary/elf_file.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_RNGLISTS,
    DEBUG_RANGES,
    DEBUG_ADDR,
    DEBUG_ARANGES,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_SECTIONS,
};

/* Read from .debug_abbrev only as far as the highest code that was needed. */
struct abbreviation_table {
    uint64_t key;    /* its offset, and the sizes that its forms were measured with */
    uint64_t unread; /* an offset, or UINT64_MAX at the end */
    VECTOR(struct abbreviation *) in_order; /* codes 1, 2, 3... */
    VECTOR(uint8_t) trivial_sizes;          /* of the same, for skipping */
    struct intmap others;
    struct arena storage;
};

struct dwarf_file {
    struct section *sections[DEBUG_SECTIONS];
    uint64_t bases[DEBUG_SECTIONS]; /* in a .dwp package, where one .dwo file's part starts */
    struct dwarf_file *shared;      /* what dwz moved out, or NULL */
    const struct unit *skeleton;    /* of a split file, or NULL */
    bool *damaged;                  /* set on anything malformed */
    uint64_t steps_left;

    VECTOR(uint64_t) unit_ends;  /* of the units walked so far */
    struct intmap units, tables; /* by offset, and by key */
    struct abbreviation_table scratch_table;
};

struct unit {
    struct dwarf_file *file;
    uint64_t start, root, end; /* offsets in .debug_info */
    uint8_t version, address_size, offset_size;
    struct abbreviation_table *abbreviations;

    uint64_t split_id;
    bool is_skeleton;
    uint32_t language;
    uint64_t base_address, addresses_base, strings_base, ranges_base;
    uint64_t split_ranges_base; /* before DWARF 5, what the split unit's ranges count from */
};

/* `suffix` is "" or ".dwo". */
struct dwarf_file *dwarf_file_new(struct elf_file *elf, const char *suffix, bool *damaged);
void dwarf_file_free(struct dwarf_file *file);
DEFINE_AUTO(struct dwarf_file *, dwarf_file_free)

/* Counts one read of a table that many entries may share, so that the time spent stays in
 * proportion to the file's size. False once that is used up. */
bool dwarf_file_step(struct dwarf_file *file);

/* Where the unit that starts at an offset ends, or 0. */
uint64_t unit_end(struct dwarf_file *file, uint64_t start);
/* Both belong to the file, and are NULL if there is none. */
struct unit *unit_at(struct dwarf_file *file, uint64_t start);
struct unit *unit_around(struct dwarf_file *file, uint64_t offset);
/* Keeps nothing: `unit` is good until the next peek. */
bool unit_peek(struct dwarf_file *file, uint64_t start, struct unit *unit);

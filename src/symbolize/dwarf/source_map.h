/* Inlined calls and source lines from DWARF 2 to 5, with dwz's shared files and split DWARF.
 *
 * Only the units that hold a wanted address are read. libdw is not used for this: it reads or
 * inflates every section up front, and opens .dwo and dwz files itself, by whatever path the binary
 * gives and outside the process's root. */
#pragma once

#include "binary/debug_file.h"
#include "symbolize/symbolizer.h"

typedef VECTOR(struct symbol) symbol_list;

struct source_map;

/* NULL if `elf` is NULL or has no DWARF. Borrows both. */
struct source_map *source_map_new(const struct debug_search *search, struct elf_file *elf);
void source_map_free(struct source_map *map);

/* Appends the function around an address, whose name may be NULL, then what was inlined there,
 * outermost first. Appends nothing if no unit covers the address. The strings belong to the map. */
void source_map_find(struct source_map *map, uint64_t address, bool with_lines,
                     symbol_list *frames);

/* What got in the way so far. `map` may be NULL. */
struct source_problem {
    const char *missing_file;
    bool damaged;
};
struct source_problem source_map_problem(const struct source_map *map);

/* A unit's source files, and the line of each address. */
#pragma once

#include "base/string_pool.h"
#include "symbolize/dwarf/entry.h"

struct source_line {
    uint32_t file, line;
};

struct line_table {
    VECTOR(const char *) files; /* by DWARF's number for them; some may be NULL */
    range_index addresses;      /* the value is an index in `lines` */
    VECTOR(struct source_line) lines;
};

/* Paths are kept in `texts`. */
void line_table_read(struct line_table *table, const struct unit *unit, struct string_pool *texts);
void line_table_free(struct line_table *table);

/* Line 0 if there is none. */
struct source_line line_table_find(const struct line_table *table, uint64_t address);
const char *line_table_file(const struct line_table *table, uint32_t number);

/* Finds the rest of a skeleton unit (-gsplit-dwarf), in the binary's .dwp or in a .dwo file. */
#pragma once

#include "binary/debug_file.h"
#include "symbolize/dwarf/unit.h"

/* Start it as {search}. */
struct split_files {
    const struct debug_search *search;
    bool sought_package;
    struct elf_file *package;
    VECTOR(struct elf_file *) objects;
    VECTOR(struct dwarf_file *) files;
    char *first_missing;
};

/* It belongs to `files`. NULL if it is nowhere. */
struct unit *split_files_find(struct split_files *files, const struct unit *skeleton);
void split_files_free(struct split_files *files);

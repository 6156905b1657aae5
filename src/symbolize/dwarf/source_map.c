#include "symbolize/dwarf/source_map.h"

struct source_map *source_map_new(const struct debug_search *search, struct elf_file *elf) {
    return NULL;
}

void source_map_free(struct source_map *map) {
}

void source_map_find(struct source_map *map, uint64_t address, bool with_lines,
                     symbol_list *frames) {
}

struct source_problem source_map_problem(const struct source_map *map) {
    return (struct source_problem){0};
}

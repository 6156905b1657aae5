/* Walks the dynamic relocations of a 64-bit file. */
#pragma once

#include "binary/elf_file.h"

/* Calls `visit` for each entry of a section such as ".rela.plt", without keeping them. */
static inline void relocations_visit(struct elf_file *elf, const char *section_name,
                                     void (*visit)(const Elf64_Rela *, void *context),
                                     void *context) {
    enum { MOST_RELOCATIONS = 8 << 20 };
    struct section *section = elf_file_find_section(elf, section_name);
    Elf64_Rela block[1024];
    uint64_t total = MIN(section_size(section) / sizeof(*block), MOST_RELOCATIONS);
    for (uint64_t done = 0; done < total; done += ARRAY_LENGTH(block)) {
        size_t count = MIN(ARRAY_LENGTH(block), total - done);
        if (!section_copy(section, done * sizeof(*block), block, count * sizeof(*block)))
            return;
        for (size_t at = 0; at < count; at++)
            visit(&block[at], context);
    }
}

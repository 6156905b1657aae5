/* Which function a PLT stub leads to, on x86-64 and AArch64.
 *
 * Linkers lay stubs out differently, so the stub's jump is decoded to find its GOT slot, whose
 * relocation has the name. */
#pragma once

#include "base/table.h"
#include "binary/elf_file.h"

struct plt_slot {
    uint64_t address;
    uint64_t symbol, addend;
};

/* All zeroes is one that has read nothing yet. */
struct plt {
    TABLE(struct plt_slot) slots;
    unsigned sections_read;
};

/* Neither is set for code that all stubs share. */
struct plt_target {
    const char *name;
    uint64_t resolver; /* of an indirect function in the same file */
};

/* False if the address is outside the PLT. */
bool plt_find(struct plt *plt, const struct binary *binary, struct elf_file *elf, uint64_t address,
              struct plt_target *target);
void plt_free(struct plt *plt);

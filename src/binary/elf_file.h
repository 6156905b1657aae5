/* One thread's libelf view of a binary or a debug file.
 *
 * The file may shrink or change under us; that yields wrong bytes, never a signal. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "binary/binary.h"

struct elf_file;

/* NULL if it is not readable ELF. Does not take the descriptor. */
struct elf_file *elf_file_open(int file);
void elf_file_close(struct elf_file *elf);
DEFINE_AUTO(struct elf_file *, elf_file_close)

Elf *elf_file_handle(const struct elf_file *elf);

/* A section's bytes, decompressed, valid until close; a failed cursor if there is none.
 * `address` may be NULL. */
struct cursor elf_file_section(struct elf_file *elf, const char *name, uint64_t *address);

/* The address and size of a defined symbol, from .dynsym or .symtab. `size` may be NULL. */
bool elf_file_find_symbol(struct elf_file *elf, const char *name, uint64_t *address,
                          uint64_t *size);

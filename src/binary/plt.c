#include "binary/plt.h"

#include "base/text.h"
#include "binary/relocations.h"

/* jmp *slot(%rip), after an endbr64, a bnd prefix or mold's mov $index, %r11d. */
static uint64_t decode_x86_64(const struct binary *binary, uint64_t stub) {
    uint8_t code[16] = {0};
    if (!binary_read(binary, stub, code, sizeof(code)) && !binary_read(binary, stub, code, 8))
        return 0;
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    if (memcmp(code + at, "\x41\xbb", 2) == 0)
        at += 6;
    else if (code[at] == 0xf2)
        at++;
    struct cursor jump = cursor_over(code + at, 6);
    return cursor_u16(&jump) == 0x25ff ? stub + at + 6 + (int32_t)cursor_u32(&jump) : 0;
}

static uint64_t slot_on_x86_64(const struct binary *binary, const GElf_Shdr *section,
                               uint64_t address) {
    /* Stubs take 16 bytes, or 8 where they only jump. The header may not say which. */
    uint64_t offset = address - section->sh_addr;
    uint64_t slot = decode_x86_64(binary, address - offset % 8);
    return slot ? slot : decode_x86_64(binary, address - offset % 16);
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; add x16, ...; [autia1716;] br x17 */
static uint64_t slot_on_aarch64(const struct binary *binary, uint64_t address) {
    uint32_t code[2];
    uint64_t at = address & ~UINT64_C(3);
    if (binary_read(binary, at, code, sizeof(code[0])) && code[0] == 0xd503245f)
        at += 4;
    for (int steps = 0; steps < 5 && binary_read(binary, at, code, sizeof(code));
         steps++, at -= 4) {
        if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3);
        return (at & ~UINT64_C(0xfff)) + ((int64_t)(pages << 43) >> 31) +
               (code[1] >> 10 & 0xfff) * 8;
    }
    return 0;
}

static void add_slot(const Elf64_Rela *relocation, void *context) {
    struct plt *plt = context;
    struct plt_slot slot = {relocation->r_offset, ELF64_R_SYM(relocation->r_info),
                            relocation->r_addend};
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (slot.symbol || type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
        table_intern(&plt->slots, &slot, sizeof(slot.address));
}

static const struct plt_slot *find_slot(struct plt *plt, struct elf_file *elf, uint64_t address) {
    static const char *const sections[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
    for (struct plt_slot wanted = {address};;) {
        uint32_t found = table_find(&plt->slots, &wanted, sizeof(wanted.address));
        if (found != TABLE_MISSING)
            return &plt->slots.items[found];
        if (plt->sections_read == ARRAY_LENGTH(sections))
            return NULL;
        relocations_visit(elf, sections[plt->sections_read++], add_slot, plt);
    }
}

bool plt_find(struct plt *plt, const struct binary *binary, struct elf_file *elf, uint64_t address,
              struct plt_target *target) {
    const char *name;
    const GElf_Shdr *section = elf_file_section_around(elf, address, &name);
    if (!section || !(text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0))
        return false;
    uint64_t slot_address = binary->machine == EM_X86_64 ? slot_on_x86_64(binary, section, address)
                            : binary->machine == EM_AARCH64 ? slot_on_aarch64(binary, address)
                                                            : 0;
    const struct plt_slot *slot = slot_address ? find_slot(plt, elf, slot_address) : NULL;
    *target = (struct plt_target){0};
    Elf64_Sym symbol;
    if (slot && !slot->symbol)
        target->resolver = slot->addend;
    else if (slot && section_copy(elf_file_find_section(elf, ".dynsym"),
                                  slot->symbol * sizeof(symbol), &symbol, sizeof(symbol)))
        target->name = section_string(elf_file_find_section(elf, ".dynstr"), symbol.st_name);
    return true;
}

void plt_free(struct plt *plt) {
    table_free(&plt->slots);
}

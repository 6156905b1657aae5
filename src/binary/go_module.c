/* Finds Go's function table through the runtime's module record (moduledata). The table does not
 * always have a section of its own, and only the record says where code and inline trees start. */
#include "binary/encoding.h"
#include "binary/go_table.h"
#include "binary/relocations.h"

/* The record's words. It opens with the table's address and six slices into the table. */
enum { HEADER, NAMES, NAMES_LENGTH, NAMES_CAPACITY, TEXT = 22 };
/* Releases have added fields before the base of inline trees, so it is sought among these. */
enum { FIRST_DATA_CANDIDATE = 38, RECORD_WORDS = 48 };
enum { LARGEST_SEARCHED = 64 << 20, MOST_ATTEMPTS = 64 };

/* A copy of a section that holds pointers. */
struct data_copy {
    uint8_t *bytes;
    uint64_t address, size;
};

bool go_module_present(struct elf_file *elf) {
    return elf_file_find_section(elf, ".gopclntab") || elf_file_find_section(elf, ".go.buildinfo");
}

static struct section *section_around(struct elf_file *elf, uint64_t address, uint64_t *offset) {
    const char *name;
    struct section *section =
        elf_file_section_around(elf, address, &name) ? elf_file_find_section(elf, name) : NULL;
    *offset = address - section_address(section);
    return section;
}

static bool read_record(struct go_table *table, struct elf_file *elf, const uint64_t *words) {
    uint64_t offset;
    struct section *section = section_around(elf, words[HEADER], &offset);
    if (!go_table_read(table, section, offset, words[TEXT]))
        return false;
    for (size_t candidate = FIRST_DATA_CANDIDATE; candidate < RECORD_WORDS; candidate++) {
        section = section_around(elf, words[candidate], &offset);
        if (section && go_table_try_data(table, section, offset))
            break;
    }
    return true;
}

static bool search(struct go_table *table, struct elf_file *elf, const struct data_copy *data) {
    unsigned word_size = elf_file_address_size(elf), attempts = 0;
    for (uint64_t offset = 0; offset < data->size && attempts < MOST_ATTEMPTS;
         offset += word_size) {
        struct cursor record = cursor_over(data->bytes + offset, data->size - offset);
        uint64_t words[RECORD_WORDS];
        for (size_t at = 0; at <= NAMES_CAPACITY; at++)
            words[at] = cursor_word(&record, word_size);
        /* The names follow the header, after some alignment. */
        if (words[NAMES] - words[HEADER] - 8 * word_size > 128 || !words[NAMES_LENGTH] ||
            words[NAMES_LENGTH] != words[NAMES_CAPACITY] ||
            !elf_file_section_around(elf, words[HEADER], NULL))
            continue;
        for (size_t at = NAMES_CAPACITY + 1; at < RECORD_WORDS; at++)
            words[at] = cursor_word(&record, word_size);
        if (read_record(table, elf, words))
            return true;
        attempts++;
    }
    return false;
}

static void relocate(const Elf64_Rela *relocation, void *context) {
    struct data_copy *data = context;
    uint64_t offset = relocation->r_offset - data->address;
    if (!ELF64_R_SYM(relocation->r_info) && offset < data->size && data->size - offset >= 8)
        memcpy(data->bytes + offset, &relocation->r_addend, 8);
}

bool go_module_find(struct go_table *table, struct elf_file *elf) {
    if (!go_module_present(elf))
        return false;
    struct section *section = elf_file_find_section(elf, ".go.module"); /* since Go 1.26 */
    if (!section)
        section = elf_file_find_section(elf, ".noptrdata");
    uint64_t size = MIN(section_size(section), LARGEST_SEARCHED);
    AUTO(free) uint8_t *bytes = size ? malloc(size) : NULL;
    if (!bytes || !section_copy(section, 0, bytes, size))
        return false;
    struct data_copy data = {bytes, section_address(section), size};
    if (search(table, elf, &data))
        return true;
    /* In a PIE, lld leaves pointers for the loader to fill in. */
    relocations_visit(elf, ".rela.dyn", relocate, &data);
    return search(table, elf, &data);
}

#include "symbolize/dwarf/unit_index.h"

#include "binary/encoding.h"

enum { MOST_UNITS = 1 << 20, UNITS_PER_RELEASE = 256 };

static void release(const struct dwarf_file *file, enum dwarf_section section) {
    section_release(file->sections[section], 0, UINT64_MAX);
}

static void read_address_set(struct unit_index *index, struct cursor set, uint8_t offset_size) {
    cursor_u16(&set); /* version */
    uint64_t unit_start = cursor_word(&set, offset_size);
    unsigned address_size = cursor_u8(&set),
             header_size = 2 * offset_size + (offset_size == 8 ? 8 : 4);
    if (cursor_u8(&set) != 0 || (address_size != 4 && address_size != 8))
        return;
    cursor_take(&set, roundup(header_size, 2 * address_size) - header_size);
    while (set.left) {
        uint64_t start = cursor_word(&set, address_size), size = cursor_word(&set, address_size);
        if (start)
            range_index_add(&index->listed, start, size, index->starts.count);
    }
    vector_push(&index->starts, unit_start);
}

static void read_listed(struct unit_index *index) {
    struct cursor sets = section_bytes(index->file->sections[DEBUG_ARANGES], 0, UINT64_MAX);
    while (sets.left && index->starts.count < MOST_UNITS) {
        uint8_t offset_size;
        uint64_t length = cursor_unit_length(&sets, &offset_size);
        read_address_set(index, cursor_over(cursor_take(&sets, length), length), offset_size);
    }
    range_index_sort(&index->listed);
    release(index->file, DEBUG_ARANGES);
}

/* Clang lists none of its units, so one binary may hold both kinds. */
static void read_unlisted(struct unit_index *index) {
    struct dwarf_file *file = index->file;
    struct intmap listed = {0};
    VECTOR_EACH(start, &index->starts)
        intmap_put(&listed, *start, INTMAP_PRESENT);
    for (uint64_t start = 0, end; index->starts.count < MOST_UNITS && (end = unit_end(file, start));
         start = end) {
        struct unit unit;
        struct entry root;
        if (intmap_get(&listed, start))
            continue;
        if (unit_peek(file, start, &unit) && entry_read(&unit, unit.root, &root))
            entry_ranges(&unit, &root, &index->unlisted, index->starts.count);
        vector_push(&index->starts, start);
        if (index->starts.count % UNITS_PER_RELEASE == 0) {
            for (enum dwarf_section section = 0; section < DEBUG_SECTIONS; section++)
                release(file, section);
        }
    }
    intmap_free(&listed);
    range_index_sort(&index->unlisted);
}

struct unit *unit_index_find(struct unit_index *index, uint64_t address) {
    if (!index->read_listed)
        read_listed(index);
    index->read_listed = true;
    const struct range *range = range_index_find(&index->listed, address);
    if (!range && !index->read_unlisted) {
        read_unlisted(index);
        index->read_unlisted = true;
    }
    if (!range)
        range = range_index_find(&index->unlisted, address);
    return range ? unit_at(index->file, index->starts.items[range->value]) : NULL;
}

void unit_index_free(struct unit_index *index) {
    vector_free(&index->listed);
    vector_free(&index->unlisted);
    vector_free(&index->starts);
}

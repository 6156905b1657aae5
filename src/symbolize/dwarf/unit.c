#include "symbolize/dwarf/unit.h"

#include <dwarf.h>

#include "binary/encoding.h"
#include "symbolize/dwarf/entry.h"

enum { LONGEST_HEADER = 48, MOST_UNITS = 1 << 20, FREE_STEPS = 1 << 20, MOST_STEPS = 16 << 20 };

struct dwarf_file *dwarf_file_new(struct elf_file *elf, const char *suffix, bool *damaged) {
    static const char *const names[DEBUG_SECTIONS] = {
        "info",   "abbrev", "str",     "str_offsets", "rnglists",
        "ranges", "addr",   "aranges", "line",        "line_str",
    };
    struct dwarf_file *file = NEW(struct dwarf_file);
    file->damaged = damaged;
    file->steps_left = FREE_STEPS;
    for (enum dwarf_section section = 0; section < DEBUG_SECTIONS; section++) {
        AUTO(free) char *name = xasprintf(".debug_%s%s", names[section], suffix);
        file->sections[section] = elf_file_find_section(elf, name);
        file->steps_left += MIN(section_size(file->sections[section]), MOST_STEPS);
    }
    section_expect_sparse_use(file->sections[DEBUG_INFO]);
    section_expect_sparse_use(file->sections[DEBUG_LINE]);
    return file;
}

static void clear_table(struct abbreviation_table *table) {
    vector_free(&table->in_order);
    vector_free(&table->trivial_sizes);
    intmap_free(&table->others);
    arena_free(&table->storage);
    *table = (struct abbreviation_table){0};
}

void dwarf_file_free(struct dwarf_file *file) {
    if (!file)
        return;
    INTMAP_EACH(unit, &file->units)
        free(unit->value);
    INTMAP_EACH(table, &file->tables) {
        clear_table(table->value);
        free(table->value);
    }
    clear_table(&file->scratch_table);
    intmap_free(&file->units);
    intmap_free(&file->tables);
    vector_free(&file->unit_ends);
    free(file);
}

bool dwarf_file_step(struct dwarf_file *file) {
    *file->damaged |= !file->steps_left;
    return file->steps_left && file->steps_left--;
}

uint64_t unit_end(struct dwarf_file *file, uint64_t start) {
    struct section *info = file->sections[DEBUG_INFO];
    uint8_t bytes[12], offset_size;
    if (!section_copy(info, start, bytes, sizeof(bytes)))
        return 0;
    struct cursor head = cursor_over(bytes, sizeof(bytes));
    uint64_t length = cursor_unit_length(&head, &offset_size);
    if (length > UINT32_MAX || unit_total_size(length, offset_size) > section_size(info) - start) {
        *file->damaged = true;
        return 0;
    }
    return length ? start + unit_total_size(length, offset_size) : 0;
}

static bool read_header(struct unit *unit, uint64_t *table_offset) {
    struct cursor whole =
        section_bytes(unit->file->sections[DEBUG_INFO], unit->start, LONGEST_HEADER);
    struct cursor header = whole;
    cursor_unit_length(&header, &unit->offset_size);
    uint16_t version = cursor_u16(&header);
    uint8_t type = DW_UT_compile;
    if (version >= 5) {
        type = cursor_u8(&header);
        unit->address_size = cursor_u8(&header);
    }
    *table_offset = unit->file->bases[DEBUG_ABBREV] + cursor_word(&header, unit->offset_size);
    if (version < 5)
        unit->address_size = cursor_u8(&header);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = cursor_u64(&header);
    else if (type == DW_UT_type || type == DW_UT_split_type)
        cursor_take(&header, 8 + unit->offset_size);
    unit->version = version;
    unit->root = unit->start + whole.left - header.left;
    return !header.failed && version >= 2 && version <= 5 && unit->root < unit->end &&
           (unit->address_size == 4 || unit->address_size == 8);
}

static struct abbreviation_table *find_table(const struct unit *unit, uint64_t offset, bool keep) {
    struct dwarf_file *file = unit->file;
    uint64_t key = offset << 16 | unit->version << 8 | unit->offset_size << 4 | unit->address_size;
    struct abbreviation_table *table = keep ? intmap_get(&file->tables, key) : &file->scratch_table;
    if (!table) {
        table = NEW(struct abbreviation_table);
        intmap_put(&file->tables, key, table);
    }
    if (table->key != key) {
        clear_table(table);
        *table = (struct abbreviation_table){.key = key, .unread = offset};
    }
    return table;
}

/* A split unit takes its addresses from its skeleton, and its tables start after their headers. */
static void inherit(struct unit *unit, const struct unit *skeleton) {
    const uint64_t *bases = unit->file->bases;
    unsigned length_size = unit_total_size(0, unit->offset_size);
    unit->is_skeleton = false;
    unit->base_address = skeleton->base_address;
    unit->addresses_base = skeleton->addresses_base;
    unit->strings_base = bases[DEBUG_STR_OFFSETS] + (unit->version >= 5 ? length_size + 4 : 0);
    unit->ranges_base = bases[DEBUG_RNGLISTS] + length_size + 8;
}

static bool read_root(struct unit *unit) {
    struct entry root;
    if (!entry_read(unit, unit->root, &root))
        return false;
    const struct attribute *has = root.attributes;
    if (has[AT_DWO_ID].form)
        unit->split_id = has[AT_DWO_ID].value;
    unit->is_skeleton = has[AT_DWO_NAME].form;
    unit->language = has[AT_LANGUAGE].value;
    unit->addresses_base = has[AT_ADDR_BASE].value;
    unit->strings_base = has[AT_STR_OFFSETS_BASE].value;
    unit->ranges_base = has[AT_RNGLISTS_BASE].value;
    unit->split_ranges_base = has[AT_GNU_RANGES_BASE].value;
    if (unit->file->skeleton)
        inherit(unit, unit->file->skeleton);
    else
        unit->base_address = attribute_address(unit, has[AT_LOW_PC]);
    return true;
}

static bool read_unit(struct dwarf_file *file, uint64_t start, bool keep, struct unit *unit) {
    *unit = (struct unit){.file = file, .start = start, .end = unit_end(file, start)};
    uint64_t table_offset;
    if (!read_header(unit, &table_offset)) {
        *file->damaged = true;
        return false;
    }
    unit->abbreviations = find_table(unit, table_offset, keep);
    return read_root(unit);
}

bool unit_peek(struct dwarf_file *file, uint64_t start, struct unit *unit) {
    return read_unit(file, start, false, unit);
}

struct unit *unit_at(struct dwarf_file *file, uint64_t start) {
    struct unit *unit = intmap_get(&file->units, start), read;
    if (!unit && read_unit(file, start, true, &read)) {
        unit = NEW(struct unit);
        *unit = read;
        intmap_put(&file->units, start, unit);
    }
    return unit;
}

struct unit *unit_around(struct dwarf_file *file, uint64_t offset) {
    /* The first item is where units begin. */
    if (!file->unit_ends.count)
        vector_push(&file->unit_ends, file->bases[DEBUG_INFO]);
    while (*vector_last(&file->unit_ends) <= offset) {
        uint64_t end = unit_end(file, *vector_last(&file->unit_ends));
        if (!end || file->unit_ends.count > MOST_UNITS)
            return NULL;
        vector_push(&file->unit_ends, end);
    }
    size_t low = 0, high = file->unit_ends.count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (file->unit_ends.items[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? unit_at(file, file->unit_ends.items[low - 1]) : NULL;
}

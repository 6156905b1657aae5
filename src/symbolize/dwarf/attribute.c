/* What attributes point at: strings, addresses, other entries and lists of ranges. */
#include <dwarf.h>

#include "binary/encoding.h"
#include "symbolize/dwarf/entry.h"

enum { LONGEST_RANGE_ITEM = 24 };

/* The file with the tables that a split file leaves to its skeleton. */
static const struct dwarf_file *linked_file(const struct unit *unit) {
    return unit->file->skeleton ? unit->file->skeleton->file : unit->file;
}

static uint64_t table_item(struct section *section, uint64_t base, uint64_t index, unsigned size) {
    struct cursor item = section_bytes(section, base + index * size, size);
    return item.failed ? UINT64_MAX : cursor_word(&item, size);
}

const char *attribute_string(const struct unit *unit, struct attribute attribute) {
    const struct dwarf_file *file = unit->file;
    switch (attribute.form) {
    case DW_FORM_string:
        return (const char *)(uintptr_t)attribute.value;
    case DW_FORM_strp:
        return section_string(file->sections[DEBUG_STR], attribute.value);
    case DW_FORM_line_strp:
        return section_string(file->sections[DEBUG_LINE_STR], attribute.value);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return section_string(file->shared ? file->shared->sections[DEBUG_STR] : NULL,
                              attribute.value);
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return section_string(file->sections[DEBUG_STR],
                              table_item(file->sections[DEBUG_STR_OFFSETS], unit->strings_base,
                                         attribute.value, unit->offset_size));
    default:
        return "";
    }
}

static uint64_t indexed_address(const struct unit *unit, uint64_t index) {
    return table_item(linked_file(unit)->sections[DEBUG_ADDR], unit->addresses_base, index,
                      unit->address_size);
}

static bool is_indexed_address(uint32_t form) {
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t attribute_address(const struct unit *unit, struct attribute attribute) {
    return is_indexed_address(attribute.form) ? indexed_address(unit, attribute.value)
                                              : attribute.value;
}

struct entry_place attribute_reference(struct unit *unit, struct attribute attribute) {
    struct dwarf_file *file = unit->file;
    uint64_t offset = attribute.value;
    switch (attribute.form) {
    case DW_FORM_ref1 ... DW_FORM_ref_udata:
        return (struct entry_place){offset < unit->end - unit->start ? unit : NULL,
                                    unit->start + offset};
    case DW_FORM_ref_addr:
        offset += file->bases[DEBUG_INFO];
        if (offset >= unit->start && offset < unit->end)
            return (struct entry_place){unit, offset};
        return (struct entry_place){unit_around(file, offset), offset};
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return (struct entry_place){file->shared ? unit_around(file->shared, offset) : NULL,
                                    offset};
    default:
        return (struct entry_place){0};
    }
}

struct range_reader {
    const struct unit *unit;
    range_index *into;
    uint32_t value;
    uint64_t base;
    bool base_was_dropped;
};

/* Linkers leave the code that they drop at address 0. */
static void add_range(const struct range_reader *reader, uint64_t start, uint64_t end) {
    if (start && start < end)
        range_index_add(reader->into, start, end - start, reader->value);
}

static void add_relative(const struct range_reader *reader, uint64_t start, uint64_t end) {
    if (!reader->base_was_dropped)
        add_range(reader, reader->base + start, reader->base + end);
}

static bool set_base(struct range_reader *reader, uint64_t base) {
    reader->base = base;
    reader->base_was_dropped = base <= 1 || base >= UINT64_MAX - 1;
    return true;
}

/* One item of .debug_ranges. False at the end. */
static bool read_old_item(struct range_reader *reader, struct cursor *item) {
    unsigned size = reader->unit->address_size;
    uint64_t start = cursor_word(item, size), end = cursor_word(item, size);
    if (start == (size == 8 ? UINT64_MAX : UINT32_MAX))
        return set_base(reader, end);
    add_relative(reader, start, end);
    return start || end;
}

/* One item of .debug_rnglists. False at the end. */
static bool read_item(struct range_reader *reader, struct cursor *item) {
    const struct unit *unit = reader->unit;
    uint8_t kind = cursor_u8(item);
    if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
        return false;
    uint64_t start = kind == DW_RLE_offset_pair  ? cursor_varint(item)
                     : kind < DW_RLE_offset_pair ? indexed_address(unit, cursor_varint(item))
                                                 : cursor_word(item, unit->address_size);
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
        return set_base(reader, start);
    if (kind == DW_RLE_offset_pair)
        add_relative(reader, start, cursor_varint(item));
    else if (kind == DW_RLE_startx_endx)
        add_range(reader, start, indexed_address(unit, cursor_varint(item)));
    else if (kind == DW_RLE_start_end)
        add_range(reader, start, cursor_word(item, unit->address_size));
    else
        add_range(reader, start, start + cursor_varint(item));
    return true;
}

static void read_list(struct range_reader *reader, struct attribute list) {
    const struct unit *unit = reader->unit;
    const struct dwarf_file *file = unit->file;
    struct section *section = file->sections[DEBUG_RNGLISTS];
    uint64_t offset = list.value;
    if (unit->version < 5) {
        section = linked_file(unit)->sections[DEBUG_RANGES];
        offset += file->skeleton ? file->skeleton->split_ranges_base : 0;
    } else if (list.form == DW_FORM_rnglistx) {
        offset =
            unit->ranges_base + table_item(section, unit->ranges_base, offset, unit->offset_size);
    } else {
        offset += file->bases[DEBUG_RNGLISTS];
    }
    while (dwarf_file_step(unit->file)) {
        struct cursor whole = section_bytes(section, offset, LONGEST_RANGE_ITEM), item = whole;
        bool more = unit->version < 5 ? read_old_item(reader, &item) : read_item(reader, &item);
        *file->damaged |= item.failed;
        if (!more || item.failed)
            return;
        offset += whole.left - item.left;
    }
}

void entry_ranges(const struct unit *unit, const struct entry *entry, range_index *into,
                  uint32_t value) {
    struct range_reader reader = {unit, into, value, unit->base_address};
    struct attribute high = entry->attributes[AT_HIGH_PC];
    if (entry->attributes[AT_RANGES].form) {
        read_list(&reader, entry->attributes[AT_RANGES]);
    } else if (high.form) {
        uint64_t start = attribute_address(unit, entry->attributes[AT_LOW_PC]);
        bool is_length = high.form != DW_FORM_addr && !is_indexed_address(high.form);
        add_range(&reader, start, is_length ? start + high.value : attribute_address(unit, high));
    }
}

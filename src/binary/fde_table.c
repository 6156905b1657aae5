#include "binary/fde_table.h"

#include <dwarf.h>

#include "binary/encoding.h"

enum { LONGEST_ENTRY = 1 << 20, LONGEST_SEARCH_HEADER = 24 };

/* `place` is the address of the encoded bytes. */
static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, unsigned address_size,
                             uint64_t place) {
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? place : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base + cursor_word(cursor, address_size);
    case DW_EH_PE_uleb128:
        return base + cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return base + cursor_signed_varint(cursor);
    case DW_EH_PE_udata2:
        return base + cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return base + (int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return base + cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_u64(cursor);
    default:
        *cursor = (struct cursor){.failed = true};
        return 0;
    }
}

uint64_t eh_frame_address(struct section *search_table, unsigned address_size) {
    struct cursor header = section_bytes(search_table, 0, LONGEST_SEARCH_HEADER);
    uint8_t encoding = cursor_u32(&header) >> 8;
    uint64_t address =
        read_pointer(&header, encoding, address_size, section_address(search_table) + 4);
    return header.failed ? 0 : address;
}

/* Returns what follows the entry's length. */
static struct cursor read_entry(const struct fde_table *table, uint64_t offset,
                                struct cfi_entry *entry, uint8_t *offset_size) {
    struct cursor head = section_bytes(table->entries, offset, 12);
    uint64_t length = cursor_unit_length(&head, offset_size);
    uint64_t size = unit_total_size(length, *offset_size);
    *entry = (struct cfi_entry){offset, {.failed = true}};
    if (length && length <= LONGEST_ENTRY)
        entry->bytes = section_bytes(table->entries, offset, size);
    return cursor_at(entry->bytes, size - length);
}

/* How the FDEs that share a common entry write their addresses. */
static uint8_t read_address_encoding(const struct fde_table *table, uint64_t offset,
                                     struct cfi_entry *entry) {
    uint8_t offset_size;
    struct cursor cursor = read_entry(table, offset, entry, &offset_size);
    cursor_take(&cursor, offset_size);
    uint8_t version = cursor_u8(&cursor);
    const char *augmentation = cursor_string(&cursor);
    if (*augmentation == 'z') {
        cursor_take(&cursor, version >= 4 ? 2 : 0);
        cursor_varint(&cursor); /* code alignment */
        cursor_varint(&cursor); /* data alignment */
        if (version == 1)       /* return address register */
            cursor_u8(&cursor);
        else
            cursor_varint(&cursor);
        cursor_varint(&cursor); /* augmentation length */
        for (const char *letter = augmentation + 1; *letter && !cursor.failed; letter++) {
            if (*letter == 'R')
                return cursor_u8(&cursor);
            if (*letter == 'L')
                cursor_u8(&cursor);
            else if (*letter == 'P')
                read_pointer(&cursor, cursor_u8(&cursor), table->address_size, 0);
        }
    }
    return cursor.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

/* Sets `fde->own` even if the entry is not an FDE. */
static bool read_fde(const struct fde_table *table, uint64_t offset, struct fde *fde) {
    uint8_t offset_size;
    struct cursor cursor = read_entry(table, offset, &fde->own, &offset_size);
    uint64_t id_offset = offset + fde->own.bytes.left - cursor.left;
    uint64_t id = cursor_word(&cursor, offset_size);
    if (!table->is_debug_frame && id == 0)
        return false;
    uint8_t encoding =
        read_address_encoding(table, table->is_debug_frame ? id : id_offset - id, &fde->common);
    uint64_t place = section_address(table->entries) + id_offset + offset_size;
    fde->start = read_pointer(&cursor, encoding, table->address_size, place);
    fde->end = fde->start + read_pointer(&cursor, encoding, table->address_size, 0);
    return !cursor.failed;
}

static bool read_search_header(struct fde_table *table) {
    struct cursor whole = section_bytes(table->search_table, 0, LONGEST_SEARCH_HEADER);
    struct cursor header = whole;
    uint8_t version = cursor_u8(&header), pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header), row_encoding = cursor_u8(&header);
    read_pointer(&header, pointer_encoding, table->address_size, 0);
    table->search_count = read_pointer(&header, count_encoding, table->address_size, 0);
    table->search_start = whole.left - header.left;
    return !header.failed && version == 1 && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
           table->search_count &&
           table->search_count <= (section_size(table->search_table) - table->search_start) / 8;
}

void fde_table_prepare(struct fde_table *table) {
    if (read_search_header(table))
        return;
    table->search_table = NULL;
    table->search_count = 0;
    struct fde fde;
    for (uint64_t offset = 0; offset < UINT32_MAX; offset += fde.own.bytes.left) {
        /* Functions that the linker dropped are left at address 0. */
        if (read_fde(table, offset, &fde) && fde.start)
            range_index_add(&table->scanned, fde.start, fde.end - fde.start, offset);
        if (fde.own.bytes.failed)
            break;
    }
    range_index_sort(&table->scanned);
}

static uint64_t search(const struct fde_table *table, uint64_t address) {
    uint64_t base = section_address(table->search_table), offset = UINT64_MAX;
    for (uint64_t low = 0, high = table->search_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct cursor row = section_bytes(table->search_table, table->search_start + 8 * middle, 8);
        if (base + (int32_t)cursor_u32(&row) <= address) {
            offset = base + (int32_t)cursor_u32(&row) - section_address(table->entries);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return offset;
}

bool fde_table_find(const struct fde_table *table, uint64_t address, struct fde *fde) {
    const struct range *range = range_index_find(&table->scanned, address);
    return read_fde(table, range ? range->value : search(table, address), fde) &&
           fde->start <= address && address < fde->end;
}

void fde_table_free(struct fde_table *table) {
    vector_free(&table->scanned);
}

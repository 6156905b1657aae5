#include "symbolize/dwarf/line_table.h"

#include <dwarf.h>
#include <limits.h>

#include "binary/encoding.h"

enum { MOST_FILES = 1 << 16 };

struct line_reader {
    struct line_table *table;
    struct unit unit; /* with the version and sizes of the line table */
    struct string_pool *texts;
    VECTOR(const char *) folders;

    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
};

/* The state machine's registers, and the row before. */
struct machine {
    uint64_t address, row_address;
    struct source_line current, row;
    bool has_row, was_dropped;
};

static const char *join(struct line_reader *reader, uint64_t folder_number, const char *name) {
    const char *folder = *name != '/' && folder_number < reader->folders.count
                             ? reader->folders.items[folder_number]
                             : "";
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s%s", folder, *folder ? "/" : "", name);
    return string_pool_text(reader->texts, string_pool_add(reader->texts, path));
}

static void read_old_paths(struct line_reader *reader, struct cursor *header,
                           const char *compiled_in) {
    vector_push(&reader->folders, compiled_in);
    for (const char *name; *(name = cursor_string(header)) && reader->folders.count < MOST_FILES;)
        vector_push(&reader->folders, join(reader, 0, name));
    vector_push(&reader->table->files, NULL);
    for (const char *name;
         *(name = cursor_string(header)) && reader->table->files.count < MOST_FILES;) {
        vector_push(&reader->table->files, join(reader, cursor_varint(header), name));
        cursor_varint(header); /* time */
        cursor_varint(header); /* size */
    }
}

/* Since DWARF 5, a list of folders or files starts with the format of its items. */
static void read_paths(struct line_reader *reader, struct cursor *header, bool are_folders) {
    uint8_t field_count = cursor_u8(header);
    struct cursor format = *header;
    for (int at = 0; at < 2 * field_count; at++)
        cursor_varint(header);
    uint64_t count = cursor_varint(header);
    for (count = MIN(count, MIN(header->left, MOST_FILES)); count && !header->failed; count--) {
        struct cursor fields = format;
        const char *name = "";
        uint64_t folder = 0;
        for (int at = 0; at < field_count; at++) {
            uint64_t content = cursor_varint(&fields);
            struct attribute field = attribute_read(&reader->unit, header, cursor_varint(&fields));
            if (content == DW_LNCT_path)
                name = attribute_string(&reader->unit, field);
            else if (content == DW_LNCT_directory_index)
                folder = field.value;
        }
        const char *path = join(reader, folder, name);
        if (are_folders)
            vector_push(&reader->folders, path);
        else
            vector_push(&reader->table->files, path);
    }
}

/* Leaves `program` at its first instruction. */
static bool read_header(struct line_reader *reader, struct cursor *program,
                        const char *compiled_in) {
    struct unit *unit = &reader->unit;
    unit->version = cursor_u16(program);
    cursor_take(program, unit->version >= 5 ? 2 : 0); /* sizes of addresses and segments */
    uint64_t size = cursor_word(program, unit->offset_size);
    struct cursor header = cursor_over(cursor_take(program, size), size);
    if (program->failed)
        return false;
    reader->instruction_size = cursor_u8(&header);
    cursor_take(&header, unit->version >= 4 ? 2 : 1); /* operations per instruction, is_stmt */
    reader->line_base = (int8_t)cursor_u8(&header);
    reader->line_range = cursor_u8(&header);
    reader->opcode_base = cursor_u8(&header);
    reader->operand_counts = cursor_take(&header, reader->opcode_base - 1);
    if (unit->version >= 5) {
        read_paths(reader, &header, true);
        read_paths(reader, &header, false);
    } else {
        read_old_paths(reader, &header, compiled_in);
    }
    return !header.failed && reader->line_range;
}

/* A row holds until the next one. */
static void add_row(struct line_table *table, struct machine *machine) {
    if (!machine->has_row)
        machine->was_dropped = machine->address == 0;
    if (machine->has_row && !machine->was_dropped && machine->address > machine->row_address) {
        range_index_add(&table->addresses, machine->row_address,
                        machine->address - machine->row_address, table->lines.count);
        if (table->lines.count < table->addresses.count)
            vector_push(&table->lines, machine->row);
    }
    machine->has_row = true;
    machine->row_address = machine->address;
    machine->row = machine->current;
}

static void run_extended(struct line_table *table, struct machine *machine,
                         struct cursor *program) {
    uint64_t size = cursor_varint(program);
    struct cursor operation = cursor_over(cursor_take(program, size), size);
    uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence) {
        add_row(table, machine);
        *machine = (struct machine){.current = {1, 1}};
    } else if (opcode == DW_LNE_set_address) {
        machine->address = cursor_word(&operation, operation.left);
    }
}

static void run(const struct line_reader *reader, struct cursor *program) {
    struct machine machine = {.current = {1, 1}};
    while (program->left) {
        uint8_t opcode = cursor_u8(program);
        if (opcode >= reader->opcode_base) {
            unsigned step = opcode - reader->opcode_base;
            machine.address += step / reader->line_range * reader->instruction_size;
            machine.current.line += reader->line_base + step % reader->line_range;
            add_row(reader->table, &machine);
            continue;
        }
        switch (opcode) {
        case 0:
            run_extended(reader->table, &machine, program);
            break;
        case DW_LNS_copy:
            add_row(reader->table, &machine);
            break;
        case DW_LNS_advance_pc:
            machine.address += cursor_varint(program) * reader->instruction_size;
            break;
        case DW_LNS_advance_line:
            machine.current.line += (uint32_t)cursor_signed_varint(program);
            break;
        case DW_LNS_set_file:
            machine.current.file = cursor_varint(program);
            break;
        case DW_LNS_const_add_pc:
            machine.address +=
                (255 - reader->opcode_base) / reader->line_range * reader->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            machine.address += cursor_u16(program);
            break;
        default:
            for (int left = reader->operand_counts[opcode - 1]; left; left--)
                cursor_varint(program);
        }
    }
}

void line_table_read(struct line_table *table, const struct unit *unit, struct string_pool *texts) {
    struct entry root;
    if (!entry_read(unit, unit->root, &root) || !root.attributes[AT_STMT_LIST].form)
        return;
    struct line_reader reader = {table, *unit, texts};
    struct section *section = unit->file->sections[DEBUG_LINE];
    uint64_t offset = root.attributes[AT_STMT_LIST].value;
    struct cursor head = section_bytes(section, offset, 12);
    uint64_t length = cursor_unit_length(&head, &reader.unit.offset_size);
    uint64_t size = unit_total_size(length, reader.unit.offset_size);
    struct cursor program = cursor_at(section_bytes(section, offset, size), size - length);
    if (read_header(&reader, &program, attribute_string(unit, root.attributes[AT_COMP_DIR])))
        run(&reader, &program);
    else
        *unit->file->damaged = true;
    vector_free(&reader.folders);
    range_index_sort(&table->addresses);
    section_release(section, offset, size);
}

void line_table_free(struct line_table *table) {
    vector_free(&table->files);
    vector_free(&table->addresses);
    vector_free(&table->lines);
}

struct source_line line_table_find(const struct line_table *table, uint64_t address) {
    const struct range *range = range_index_find(&table->addresses, address);
    return range ? table->lines.items[range->value] : (struct source_line){0};
}

const char *line_table_file(const struct line_table *table, uint32_t number) {
    return number < table->files.count ? table->files.items[number] : NULL;
}

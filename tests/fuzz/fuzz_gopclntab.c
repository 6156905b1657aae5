/* Go's function table, with inline trees counted from its start. */
#include "binary/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(close) int file = memory_file(data, size);
    AUTO(section_free)
    struct section *section = section_new((struct section_source){.file = file, .size = size});
    struct go_table table;
    if (!go_table_read(&table, section, 0, 0))
        return 0;
    go_table_try_data(&table, section, 0);
    for (uint64_t address = 0; address < 256; address += 7) {
        struct go_function function;
        if (!go_table_function(&table, address, &function))
            continue;
        struct go_position positions[8];
        go_table_stack_size(&table, &function, address);
        size_t count = go_table_positions(&table, &function, address, true, positions,
                                          ARRAY_LENGTH(positions));
        if (address < function.start || address >= function.end ||
            positions[count - 1].name != function.name)
            abort();
    }
    return 0;
}

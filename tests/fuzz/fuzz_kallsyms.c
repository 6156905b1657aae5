#include "binary/elf_file.h"
#include "symbolize/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(close) int file = memory_file(data, size);
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", file);
    struct kallsyms *symbols = kallsyms_new(path);
    for (uint64_t address = 0; address < 0x1000; address += 0x70) {
        struct kernel_symbol found;
        if (kallsyms_find(symbols, address, &found) &&
            (strlen(found.name) > size || !*found.module))
            abort();
    }
    kallsyms_free(symbols);
    return 0;
}

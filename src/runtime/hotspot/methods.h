/* From the address of a HotSpot Method to its name, file and lines. */
#pragma once

#include "base/arena.h"
#include "runtime/hotspot/jvm.h"

struct method {
    uint64_t address;
    const char *name; /* pkg.Class.method */
    const char *file; /* pkg/Class.java, or NULL */
    uint64_t bytecode, bytecode_size;
    struct cursor line_table;
    struct validity validity;
};

/* All zeroes knows no method. */
struct methods {
    bool keeps_lines;
    struct intmap by_address;
    struct arena storage;
    size_t bytes;
};

/* NULL if no method is there. Valid until methods_clear, even if the VM unloads it. */
const struct method *methods_find(struct methods *methods, struct jvm *jvm, uint64_t address);
void methods_clear(struct methods *methods);

/* 0 if unknown. */
uint32_t method_line(const struct method *method, const struct jvm *jvm, uint64_t bytecode_index);

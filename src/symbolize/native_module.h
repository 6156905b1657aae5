/* The names of one binary: joins its symbol tables, its DWARF and Go's table. */
#pragma once

#include "symbolize/symbolizer.h"

struct debuginfod;
struct native_module;

/* Borrows all three. `debuginfod` may be NULL. */
struct native_module *native_module_new(const struct binary *binary,
                                        const struct symbolizer_options *options,
                                        struct debuginfod *debuginfod);
void native_module_free(struct native_module *module);

struct resolution native_module_resolve(struct native_module *module, uint64_t address);
struct diagnosis native_module_diagnose(struct native_module *module);

/* The files that a target runs or is about to run, for putting probes in before it starts. */
#pragma once

#include "binary/debug_options.h"
#include "binary/elf_file.h"
#include "capture/plan.h"

typedef VECTOR(struct binary *) binary_list;

/* What its processes have mapped. For a launched `command`, the programs that it names, with the
 * libraries of the first. Then the system's C library, which children are likely to use. */
binary_list target_files_find(const struct target *target, char *const *command);
/* Adds a path, or a name in $PATH, unless it is there. Returns it, or NULL if it is not a program
 * or library for this processor. */
struct binary *target_files_add(binary_list *files, const char *name);
struct binary *target_files_with_identity(const binary_list *files, const struct stat *status);
void target_files_free(binary_list *files);

/* Offers each defined function, ordinary or indirect, perhaps more than once. Looks in the debug
 * file too, unless `debug` is NULL. */
typedef void function_visitor(void *context, const char *name, const GElf_Sym *symbol);
void target_file_each_function(const struct binary *binary, const struct debug_options *debug,
                               function_visitor *visit, void *context);

/* What a jitdump says of one address in a piece of its code. Each call reads the file. */
#pragma once

#include "runtime/dump_file.h"
#include "unwind/arch.h"

/* The line, or 0. `file` lasts until the dump is read again. */
uint32_t dump_line(struct dump_file *dump, const struct jit_code *code, uint64_t address,
                   const char **file);
/* Of the kind RULE_FRAME_POINTER if there is none. */
struct rule dump_rule(struct dump_file *dump, const struct jit_code *code, uint64_t address);

/* A code object's co_linetable. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction `offset` bytes into the bytecode, or 0 if it has none. */
uint32_t python_line(unsigned minor, struct cursor table, uint32_t first_line, uint64_t offset);

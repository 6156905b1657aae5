/* The parts of an x86-64 instruction. */
#pragma once

#include "base/cursor.h"

#define LONGEST_INSTRUCTION 15
/* Added to the opcodes of the map that 0F opens; twice for 0F 38, three times for 0F 3A. */
#define SECOND_MAP 0x100
#define NO_REGISTER 0xff

/* Registers have the processor's numbers. */
struct instruction {
    unsigned opcode, length;
    uint8_t opcode_register; /* as push, pop and mov have in their low bits */
    uint8_t mod, reg, rm;    /* with a SIB byte, `rm` is its base */
    bool is_wide, has_index;
    int64_t displacement, immediate;
};

bool instruction_decode(struct cursor bytes, struct instruction *into);

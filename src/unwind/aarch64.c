#include "unwind/arch.h"

enum { WORD = 8, INSTRUCTION = 4 };

const uint8_t arch_saved_registers[] = {REGISTER_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};

void arch_registers_from_perf(const uint64_t *values, struct registers *registers) {
    memcpy(registers->value, values, sizeof(registers->value));
    registers->pc = values[REGISTER_COUNT];
    registers->known = (UINT64_C(1) << REGISTER_COUNT) - 1;
}

void arch_registers_from_signal(const void *context, struct registers *registers) {
    arch_registers_from_perf(context, registers);
}

static uint32_t instruction_at(const uint8_t *code) {
    uint32_t instruction;
    memcpy(&instruction, code, sizeof(instruction));
    return instruction;
}

static int64_t signed_field(uint32_t instruction, unsigned lowest, unsigned width) {
    return (int32_t)(instruction << (32 - lowest - width)) >> (32 - width);
}

static const struct rule frameless = {.cfa_register = REGISTER_SP,
                                      .return_register = REGISTER_LINK};

bool arch_rule_from_code(const uint8_t code[CODE_WINDOW], bool is_exact, struct rule *rule) {
    if (instruction_at(code) == 0xd2801168 && instruction_at(code + INSTRUCTION) == 0xd4000001) {
        *rule = (struct rule){.kind = RULE_SIGNAL};
        return true;
    }
    for (size_t at = 0; is_exact && at < CODE_WINDOW; at += INSTRUCTION) {
        if (instruction_at(code + at) == 0xd61f0220) { /* br x17 ends a PLT stub */
            *rule = frameless;
            return true;
        }
    }
    return false;
}

/* The return address is at the bottom of the frame, and the frame pointer below it. */
struct rule arch_go_rule(uint32_t stack_size) {
    struct rule rule = frameless;
    rule.is_go = true;
    rule.cfa_offset = (int32_t)stack_size;
    rule.return_offset = -rule.cfa_offset;
    if (stack_size && stack_size / WORD < INT16_MAX)
        rule.saved[0] = (int16_t)(rule.return_offset / WORD - 1);
    return rule;
}

uint64_t arch_call_target(const uint8_t before[CALL_SIZE], uint64_t address) {
    uint32_t call = instruction_at(before);
    return call >> 26 == 0x25 ? address + (signed_field(call, 0, 26) - 1) * INSTRUCTION : 0;
}

/* In bytes, or 0 unless this is a direct jump. */
static int64_t jump_distance(uint32_t instruction) {
    if (instruction >> 26 == 0x05) /* b */
        return signed_field(instruction, 0, 26) * INSTRUCTION;
    if (instruction >> 24 == 0x54 || (instruction & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return signed_field(instruction, 5, 19) * INSTRUCTION;
    if ((instruction & 0x7e000000) == 0x36000000) /* tbz */
        return signed_field(instruction, 5, 14) * INSTRUCTION;
    return 0;
}

bool arch_jumps_into(const uint8_t *code, size_t size, uint64_t address, uint64_t start,
                     uint64_t end) {
    for (size_t at = 0; at + INSTRUCTION <= size; at += INSTRUCTION) {
        int64_t distance = jump_distance(instruction_at(code + at));
        uint64_t target = address + at + distance;
        if (distance && target >= start && target < end)
            return true;
    }
    return false;
}

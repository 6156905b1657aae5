/* Follows the code ahead, past every conditional branch, to its next use of the link register. */
#include "unwind/code_scan.h"

#define INSTRUCTION_LIMIT 256
#define INSTRUCTION 4

enum meaning { MEANS_NOTHING, MEANS_BUILT, MEANS_NOT_BUILT, MEANS_JUMP };

static enum meaning meaning_of(uint32_t instruction) {
    static const struct {
        uint32_t mask, bits;
        enum meaning meaning;
    } patterns[] = {
        {0xfe407c1f, 0xa800781d, MEANS_NOT_BUILT}, /* stp x29, x30 */
        {0xffc003ff, 0x910003fd, MEANS_NOT_BUILT}, /* add x29, sp, #n */
        {0xfffffbff, 0xd65f03c0, MEANS_NOT_BUILT}, /* ret */
        {0xfe407c1f, 0xa840781d, MEANS_BUILT},     /* ldp x29, x30 */
        {0xfc000000, 0x94000000, MEANS_BUILT},     /* bl */
        {0xfffffc1f, 0xd63f0000, MEANS_BUILT},     /* blr */
        {0xfffffc1f, 0xd61f0000, MEANS_JUMP},      /* br */
    };
    for (size_t at = 0; at < ARRAY_LENGTH(patterns); at++) {
        if ((instruction & patterns[at].mask) == patterns[at].bits)
            return patterns[at].meaning;
    }
    return MEANS_NOTHING;
}

enum scan_verdict code_scan(struct walk *walk, struct code_reader code,
                            struct scanned_caller *caller) {
    const uint64_t *value = walk->registers.value;
    *caller = (struct scanned_caller){arch_code_address(value[REGISTER_LINK]), value[REGISTER_FP],
                                      walk_sp(walk)};
    uint64_t pc = walk->registers.pc, saved_link = 0;
    enum meaning meaning = MEANS_NOTHING;
    for (int left = INSTRUCTION_LIMIT; meaning == MEANS_NOTHING && left > 0; left--) {
        uint32_t instruction;
        if (code.read(code.context, pc, (uint8_t *)&instruction, INSTRUCTION) < INSTRUCTION)
            break;
        meaning = meaning_of(instruction);
        bool is_branch = instruction >> 26 == 0x05;
        pc += is_branch ? (int32_t)(instruction << 6) >> 4 : INSTRUCTION;
    }
    if (meaning == MEANS_NOT_BUILT && address_space_find(walk->mappings, caller->pc - 1))
        return SCAN_CALLER_FOUND;
    walk_read(walk, caller->fp + sizeof(saved_link), &saved_link);
    bool is_built = meaning == MEANS_BUILT || arch_code_address(saved_link) == caller->pc;
    return is_built ? SCAN_FRAME_BUILT : SCAN_CALLER_DOUBTFUL;
}

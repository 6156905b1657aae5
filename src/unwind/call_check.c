#include "unwind/call_check.h"

#include "unwind/rules.h"

#define FUNCTION_SIZE_LIMIT (UINT64_C(1) << 20)

/* A tail call, or a jump to a part that the compiler moved away. */
static bool jumps_into(struct image *image, struct function_bounds from,
                       struct function_bounds to) {
    size_t size = MIN(from.end - from.start, FUNCTION_SIZE_LIMIT);
    AUTO(free) uint8_t *code = xmalloc(size + 1);
    return binary_read(image->binary, from.start, code, size) &&
           arch_jumps_into(code, size, from.start, to.start, to.end);
}

enum call_verdict call_check(const struct step *caller, const struct step *callee) {
    struct image *image = caller->image;
    uint64_t return_address = caller->address + 1;
    uint8_t call[CALL_SIZE];
    if (caller->kind != STEP_NATIVE || callee->image != image || !caller->slot_depth ||
        !binary_read(image->binary, return_address - CALL_SIZE, call, CALL_SIZE))
        return CALL_POSSIBLE;
    uint64_t target = arch_call_target(call, return_address);
    struct function_bounds called = rules_function(image, target);
    struct function_bounds running = rules_function(image, callee->address);
    /* A target inside a larger range is one of the PLT's stubs. */
    if (!target || called.start != target || !running.end)
        return CALL_POSSIBLE;
    return running.start == target || jumps_into(image, called, running) ? CALL_PROVEN
                                                                         : CALL_REFUTED;
}

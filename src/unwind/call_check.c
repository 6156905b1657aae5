#include "unwind/call_check.h"

#include "unwind/rules.h"

#define FUNCTION_SIZE_LIMIT (UINT64_C(1) << 20)
#define TAIL_CALLS_FOLLOWED 16

/* A tail call, or a jump to a part that the compiler moved away. */
static bool jumps_into(struct image *image, struct function_bounds from,
                       struct function_bounds to) {
    size_t size = MIN(from.end - from.start, FUNCTION_SIZE_LIMIT);
    AUTO(free) uint8_t *code = xmalloc(size + 1);
    return binary_read(image->binary, from.start, code, size) &&
           arch_jumps_into(code, size, from.start, to.start, to.end);
}

/* The functions that a call leads to without another frame. */
struct tail_calls {
    struct function_bounds items[TAIL_CALLS_FOLLOWED];
    size_t count;
};

static bool add_tail_call(struct tail_calls *found, struct image *image, uint64_t target) {
    for (size_t at = 0; at < found->count; at++) {
        if (target >= found->items[at].start && target < found->items[at].end)
            return true;
    }
    struct function_bounds function = rules_function(image, target);
    if (!function.end || found->count == TAIL_CALLS_FOLLOWED)
        return false;
    found->items[found->count++] = function;
    return true;
}

/* False unless every jump of the function could be followed. */
static bool add_jumps_of(struct tail_calls *found, struct image *image,
                         struct function_bounds function) {
    size_t size = function.end - function.start;
    if (size > FUNCTION_SIZE_LIMIT)
        return false;
    AUTO(free) uint8_t *bytes = xmalloc(size + 1);
    if (!binary_read(image->binary, function.start, bytes, size))
        return false;
    for (struct cursor code = cursor_over(bytes, size); code.left;) {
        uint64_t target;
        if (!arch_take_instruction(&code, function.end - code.left, &target) ||
            (target && !add_tail_call(found, image, target)))
            return false;
    }
    return true;
}

/* Only a jump through a pointer, as in a PLT stub, leads to another binary. */
static bool may_leave_image(struct image *image, struct function_bounds called) {
    struct tail_calls found = {{called}, 1};
    for (size_t at = 0; at < found.count; at++) {
        if (!add_jumps_of(&found, image, found.items[at]))
            return true;
    }
    return false;
}

enum call_verdict call_check(const struct step *caller, const struct step *callee) {
    struct image *image = caller->image;
    uint64_t return_address = caller->address + 1;
    uint8_t call[CALL_SIZE];
    if (caller->kind != STEP_NATIVE || callee->kind != STEP_NATIVE || !caller->slot_depth ||
        !binary_read(image->binary, return_address - CALL_SIZE, call, CALL_SIZE))
        return CALL_POSSIBLE;
    uint64_t target = arch_call_target(call, return_address);
    struct function_bounds called = rules_function(image, target);
    /* A target inside a larger range is one of the PLT's stubs. */
    if (!target || called.start != target)
        return CALL_POSSIBLE;
    if (callee->image != image)
        return may_leave_image(image, called) ? CALL_POSSIBLE : CALL_REFUTED;
    struct function_bounds running = rules_function(image, callee->address);
    if (!running.end)
        return CALL_POSSIBLE;
    return running.start == target || jumps_into(image, called, running) ? CALL_PROVEN
                                                                         : CALL_REFUTED;
}

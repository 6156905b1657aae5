#include "unwind/stack.h"

struct step stack_named_step(struct stack *stack, const struct frame_name *name, uint64_t sp) {
    struct frame frame = {
        .name = profile_string(stack->names, name->name),
        .file = profile_string(stack->names, name->file),
        .line = name->line,
        .kind = name->kind,
        .language = name->language,
    };
    return (struct step){
        .kind = STEP_NAMED, .frame = profile_frame(stack->names, &frame), .sp = sp};
}

void stack_insert(struct stack *stack, size_t at, struct step step) {
    vector_reserve(&stack->steps, 1);
    struct step *place = &stack->steps.items[at];
    memmove(place + 1, place, (stack->steps.count++ - at) * sizeof(step));
    *place = step;
}

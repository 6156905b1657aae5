#include "unwind/chain.h"

#include "unwind/rules.h"

void chain_push_kernel(struct stack *stack, const struct sample *sample) {
    for (uint32_t at = 0; at < sample->kernel.count; at++)
        vector_push(&stack->steps, (struct step){.kind = STEP_KERNEL,
                                                 .address = sample->kernel.addresses[at] - !!at});
}

/* Pushes an address, and returns its rule or NULL if the stack ends with it. */
static const struct rule *push_listed(struct walk *walk, uint64_t address, bool is_exact) {
    static const struct rule generated = {.kind = RULE_FRAME_POINTER};
    const struct mapping *mapping = address_space_find(walk->mappings, address);
    walk->stack->end = END_OF_CHAIN;
    if (mapping || is_exact)
        walk_push(walk, mapping, address, 0);
    if (!mapping)
        return NULL;
    const struct rule *rule = mapping->is_generated
                                  ? &generated
                                  : rules_find(mapping->image, address - mapping->bias, is_exact);
    if (rule->kind != RULE_ROOT)
        return rule;
    walk->stack->end = END_ROOT;
    return NULL;
}

/* The chain skips the caller of a Go function with no frame. That leaves the frame pointer alone,
 * so the rest of the chain holds. */
static void mark_skipped_caller(struct stack *stack, const struct rule *rule) {
    static const struct frame_name skipped = {.name = MARKER_UNKNOWN_CALLER, .kind = FRAME_MARKER};
    if (rule->is_go && !rule->saved[0])
        vector_push(&stack->steps, stack_named_step(stack, &skipped, 0));
}

static void push_callers(struct walk *walk, const struct call_chain *chain, uint32_t first) {
    walk->stack->end = END_OF_CHAIN;
    for (uint32_t at = first; at < chain->count; at++) {
        const struct rule *rule =
            push_listed(walk, arch_code_address(chain->addresses[at]) - 1, false);
        /* Past a function with no frame pointer, the chain would leave out its caller. */
        if (!rule || !(rule->is_go || rule_keeps_frame_pointer(rule)))
            return;
        mark_skipped_caller(walk->stack, rule);
    }
}

/* On aarch64, Go keeps each frame pointer just below its frame's sp, so a dump lacks the first. */
static bool step_over_go_record(const struct walk *walk, uint64_t sp, uint64_t *fp) {
    if (FRAME_RECORD_GIVES_SP || *fp + sizeof(*fp) != sp)
        return false;
    VECTOR_EACH(step, &walk->stack->steps) {
        if (step->sp > sp) {
            *fp = step->sp - sizeof(*fp);
            return true;
        }
    }
    return false;
}

/* The entry that the kernel read through the walk's frame pointer, or 0. */
static uint32_t place_in_chain(const struct walk *walk, const struct sample *sample) {
    struct walk replay = {0};
    walk_start(&replay, sample);
    uint64_t fp = replay.registers.value[REGISTER_FP];
    for (uint32_t at = 1; at < sample->user.count; at++) {
        if (fp == walk->registers.value[REGISTER_FP])
            return at;
        uint64_t pc;
        /* At a uprobe, the kernel adds an entry of its own for the function's caller. */
        bool is_extra = walk_read(&replay, fp + sizeof(fp), &pc) &&
                        arch_code_address(pc) != arch_code_address(sample->user.addresses[at]);
        if (!is_extra && !walk_read(&replay, fp, &fp) &&
            !step_over_go_record(walk, walk_sp(&replay), &fp))
            break;
    }
    return 0;
}

/* False in a prologue or an epilogue. */
static bool has_set_frame_pointer(const struct walk *walk, const struct rule *rule) {
    uint64_t slot = walk_sp(walk) + rule->cfa_offset + rule->saved[0] * sizeof(slot);
    return rule->kind != RULE_CFA || walk->registers.value[REGISTER_FP] == slot;
}

bool chain_continue(struct walk *walk, const struct sample *sample) {
    const struct step *last = vector_last(&walk->stack->steps);
    if (walk->stack->end == END_UNMAPPED || last->kind == STEP_NAMED ||
        !walk_knows(walk, REGISTER_FP))
        return false;
    struct rule rule = {.kind = RULE_FRAME_POINTER};
    if (last->kind == STEP_NATIVE)
        rule = *rules_find(last->image, last->address, walk->is_exact);
    if (rule.is_go && walk->is_exact && !has_set_frame_pointer(walk, &rule))
        rule.saved[0] = 0;
    uint32_t place =
        rule.is_go || rule_keeps_frame_pointer(&rule) ? place_in_chain(walk, sample) : 0;
    if (!place)
        return false;
    mark_skipped_caller(walk->stack, &rule);
    push_callers(walk, &sample->user, place);
    return true;
}

void chain_push_user(struct walk *walk, const struct sample *sample) {
    walk->stack->end = END_OF_CHAIN;
    if (sample->user.count && push_listed(walk, sample->user.addresses[0], true))
        push_callers(walk, &sample->user, 1);
}

void chain_push_branches(struct walk *walk, const struct sample *sample) {
    bool goes_on = push_listed(walk, walk->registers.pc, true);
    for (uint32_t at = 0; goes_on && at < sample->branch_count; at++)
        goes_on = push_listed(walk, sample->branches[at].from, false);
}

#include "unwind/walk.h"

#include "unwind/expression.h"
#include "unwind/rules.h"

#define BIT(number) (UINT64_C(1) << (number))
#define FRAME_RECORD_SIZE 16

void walk_start(struct walk *walk, const struct sample *sample) {
    arch_registers_from_perf(sample->registers, &walk->registers);
    if (sample->has_only_sp)
        walk->registers.known = BIT(REGISTER_SP);
    walk->is_exact = true;
    walk->slot_depth = 0;
    walk->memory = (struct stack_memory){walk_sp(walk), sample->stack_size, sample->stack};
}

void walk_push(struct walk *walk, const struct mapping *mapping, uint64_t address, uint64_t sp) {
    struct step step = {.kind = STEP_JIT, .address = address, .sp = sp};
    if (mapping && !mapping->is_generated) {
        step.kind = STEP_NATIVE;
        step.image = mapping->image;
        step.address -= mapping->bias;
    }
    step.slot_depth = sp ? walk->slot_depth : 0;
    vector_push(&walk->stack->steps, step);
}

void walk_return_to(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp) {
    walk->registers.pc = arch_code_address(pc);
    walk->registers.value[REGISTER_SP] = sp;
    walk->registers.value[REGISTER_FP] = fp;
    walk->registers.known = BIT(REGISTER_SP) | BIT(REGISTER_FP);
    walk->is_exact = false;
    walk->slot_depth = 0;
}

bool walk_step_by_frame_pointer(struct walk *walk) {
    uint64_t fp = walk->registers.value[REGISTER_FP], caller_fp, pc;
    if (!walk_knows(walk, REGISTER_FP) || fp < walk_sp(walk) || fp % sizeof(fp) ||
        !walk_read(walk, fp, &caller_fp) || !walk_read(walk, fp + sizeof(fp), &pc))
        return false;
    /* Code without a frame pointer keeps anything in that register. */
    if (!address_space_find(walk->mappings, arch_code_address(pc) - 1))
        return false;
    walk_return_to(walk, pc, fp + FRAME_RECORD_SIZE, caller_fp);
    walk->slot_depth = sizeof(pc);
    if (!FRAME_RECORD_GIVES_SP)
        walk->registers.known &= ~BIT(REGISTER_SP);
    return true;
}

static bool find_cfa(const struct walk *walk, const struct rule *rule, uint64_t *cfa) {
    const uint64_t *value = walk->registers.value;
    if (walk_knows(walk, rule->cfa_register))
        *cfa = value[rule->cfa_register] + rule->cfa_offset;
    else if (rule->cfa_register == REGISTER_SP && rule->saved[0] && walk_knows(walk, REGISTER_FP))
        *cfa = value[REGISTER_FP] - rule->saved[0] * sizeof(*cfa);
    else
        return false;
    /* Every frame but an interrupted one takes some stack, so that a walk always ends. */
    return *cfa >= walk_sp(walk) + !walk->is_exact;
}

bool walk_step_by_rule(struct walk *walk, const struct rule *rule) {
    struct registers *registers = &walk->registers;
    uint64_t cfa, pc = registers->value[rule->return_register];
    if (!find_cfa(walk, rule, &cfa) ||
        !(rule->return_offset ? walk_read(walk, cfa + rule->return_offset, &pc)
                              : walk_knows(walk, rule->return_register)))
        return false;

    uint64_t restored[SAVED_REGISTER_COUNT], known = BIT(REGISTER_SP);
    for (size_t at = 0; at < SAVED_REGISTER_COUNT; at++) {
        unsigned number = arch_saved_registers[at];
        uint64_t slot = cfa + rule->saved[at] * sizeof(cfa);
        restored[at] = registers->value[number];
        /* An epilogue's CFI still names the slots that it has popped, below sp. */
        bool is_saved =
            rule->saved[at] && (rule->is_go ? slot == restored[at] : slot >= walk_sp(walk));
        /* On aarch64, Go saves its frame pointer below sp, where a dump does not reach. */
        if (is_saved && rule->is_go && slot < walk->memory.start)
            restored[at] = cfa - sizeof(cfa);
        else if (is_saved && !walk_read(walk, slot, &restored[at]))
            return false;
        known |= is_saved ? BIT(number) : registers->known & BIT(number);
    }
    for (size_t at = 0; at < SAVED_REGISTER_COUNT; at++)
        registers->value[arch_saved_registers[at]] = restored[at];
    registers->value[REGISTER_SP] = cfa;
    registers->known = known;
    registers->pc = arch_code_address(pc);
    walk->is_exact = false;
    walk->slot_depth = rule->return_offset > -UINT16_MAX ? MAX(-rule->return_offset, 0) : 0;
    return true;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

/* Nearly every frame: one bounds check covers all of its slots. */
static bool step_by_shortcut(struct walk *walk, const struct rule *rule) {
    struct registers *registers = &walk->registers;
    uint64_t cfa = registers->value[rule->cfa_register] + rule->cfa_offset;
    uint64_t offset = cfa - walk->memory.start;
    if (!rule->slots_depth || !walk_knows(walk, rule->cfa_register) || offset > walk->memory.size ||
        offset < rule->slots_depth || cfa - rule->slots_depth < walk_sp(walk))
        return false;
    const uint8_t *top = walk->memory.bytes + offset;
    uint64_t known = (registers->known & SAVED_REGISTER_BITS) | BIT(REGISTER_SP);
    for (unsigned left = rule->slot_mask; left; left &= left - 1) {
        unsigned at = __builtin_ctz(left), number = arch_saved_registers[at];
        registers->value[number] = word_at(top + rule->saved[at] * (ptrdiff_t)sizeof(cfa));
        known |= BIT(number);
    }
    registers->value[REGISTER_SP] = cfa;
    registers->known = known;
    registers->pc = arch_code_address(word_at(top + rule->return_offset));
    walk->is_exact = false;
    walk->slot_depth = -rule->return_offset;
    return true;
}

static bool step_out_of_signal(struct walk *walk) {
    uint64_t context[SIGNAL_CONTEXT_SIZE / sizeof(uint64_t)];
    for (size_t at = 0; at < ARRAY_LENGTH(context); at++) {
        if (!walk_read(walk, walk_sp(walk) + SIGNAL_CONTEXT_OFFSET + at * sizeof(*context),
                       &context[at]))
            return false;
    }
    arch_registers_from_signal(context, &walk->registers);
    walk->is_exact = true;
    walk->slot_depth = 0;
    return true;
}

bool rule_keeps_frame_pointer(const struct rule *rule) {
    if (rule->kind != RULE_CFA)
        return rule->kind != RULE_ROOT && rule->kind != RULE_AFTER_CLONE;
    /* Where the frame record is not at the top of the frame, CFI need not mention the pointer. */
    bool may_be_unmentioned = rule->is_go || !FRAME_RECORD_GIVES_SP;
    return rule->cfa_register == REGISTER_FP || (may_be_unmentioned && rule->saved[0]);
}

static bool step_native(struct walk *walk, const struct mapping *mapping, const struct rule *rule) {
    switch (rule->kind) {
    case RULE_CFA:
    case RULE_AFTER_CLONE:
        return step_by_shortcut(walk, rule) || walk_step_by_rule(walk, rule);
    case RULE_SIGNAL:
        return step_out_of_signal(walk);
    case RULE_EXPRESSION:
        return expression_step(walk, mapping);
    case RULE_FRAME_POINTER:
        return walk_step_by_frame_pointer(walk);
    default:
        return false;
    }
}

static bool step_generated(struct walk *walk, const struct mapping *mapping, uint64_t address) {
    enum walk_outcome outcome =
        walk->step_generated ? walk->step_generated(walk->context, walk) : WALK_DECLINED;
    if (outcome != WALK_DECLINED)
        return outcome == WALK_STEPPED;
    walk_push(walk, mapping, address, walk_sp(walk));
    return (!walk->prefers_chain || !mapping->is_generated) && walk_step_by_frame_pointer(walk);
}

/* Such as the builtins that V8 generates when it is built. */
static bool is_interrupted_without_rule(const struct walk *walk, const struct mapping *mapping) {
    return walk->is_exact &&
           rules_find(mapping->image, walk->registers.pc - mapping->bias, true)->kind ==
               RULE_FRAME_POINTER;
}

static enum stack_end run(struct walk *walk) {
    const struct mapping *mapping = NULL;
    while (walk->stack->steps.count < STACK_DEPTH_LIMIT) {
        uint64_t address = walk->registers.pc - !walk->is_exact;
        walk->frame_start = walk->stack->steps.count;
        walk->ran_out = false;
        if (!mapping || !mapping_holds(mapping, address))
            mapping = address_space_find(walk->mappings, address);
        if (!mapping) {
            if (walk->is_exact)
                walk_push(walk, NULL, address, walk_sp(walk));
            return END_UNMAPPED;
        }
        bool stepped;
        if (mapping->is_generated || is_interrupted_without_rule(walk, mapping)) {
            stepped = step_generated(walk, mapping, address);
        } else {
            const struct rule *rule =
                rules_find(mapping->image, address - mapping->bias, walk->is_exact);
            /* Nothing called a signal's return code: the kernel made up its return address. */
            if (rule->kind == RULE_SIGNAL)
                address = walk->registers.pc - rule->past_start;
            walk_push(walk, mapping, address, walk_sp(walk));
            bool is_new_task = rule->kind == RULE_AFTER_CLONE &&
                               walk_knows(walk, REGISTER_RESULT) &&
                               !walk->registers.value[REGISTER_RESULT];
            if (rule->kind == RULE_ROOT || is_new_task)
                return END_ROOT;
            if (rule->kind == RULE_OTHER_STACK)
                return END_OTHER_STACK;
            bool leaves_it = walk->prefers_chain && !walk->is_exact && rule->kind != RULE_SIGNAL &&
                             rule_keeps_frame_pointer(rule);
            stepped = !leaves_it && step_native(walk, mapping, rule);
        }
        if (!stepped)
            return walk->ran_out ? END_OUT_OF_MEMORY_COPY : END_NO_RULE;
    }
    return END_NO_RULE;
}

void walk_run(struct walk *walk) {
    walk->stack->end = run(walk);
}

void walk_resume(struct walk *walk, struct stack_memory memory) {
    walk->stack->steps.count = walk->frame_start;
    walk->memory = memory;
    walk_run(walk);
}

#include "unwind/join.h"

#include "unwind/call_check.h"
#include "unwind/rules.h"

/* Join points are the frames that span a multiple of this, so that samples of different depth
 * agree on them. A dump holds at least one. */
#define POINT_SPACING 8192
#define RETURNS_COMPARED 16
#define RETURNS_SUFFICIENT 4
#define POINT_LIMIT (1U << 18)

static bool is_join_point(const struct step *step) {
    return step[0].sp && step[1].sp && step[0].sp / POINT_SPACING != step[1].sp / POINT_SPACING;
}

static uint64_t function_of(const struct step *step) {
    if (step->kind != STEP_NATIVE)
        return step->address;
    uint64_t start = rules_function(step->image, step->address).start;
    return hash_pair(step->image->id, start ? start : step->address);
}

static uint64_t point_key(const struct step *step, uint32_t tid) {
    return hash_pair(hash_pair(tid, step[1].sp), function_of(step));
}

static void sight(struct joins *joins, uint64_t key, uint64_t outer_chain, uint32_t tid) {
    struct join_point seen = {.key = key, .outer_chain = outer_chain, .tid = tid};
    uint32_t id = joins->points.count < POINT_LIMIT
                      ? table_intern(&joins->points, &seen, sizeof(key))
                      : table_find(&joins->points, &seen, sizeof(key));
    if (id == TABLE_MISSING)
        return;
    struct join_point *point = &joins->points.items[id];
    point->sightings++;
    if (point->outer_chain != outer_chain) {
        point->is_ambiguous = true;
        intmap_put(&joins->ambiguous_threads, tid, INTMAP_PRESENT);
    }
}

/* Notes every join point of a whole stack, and the step at `extra` as one. */
static void sight_all(struct joins *joins, const struct stack *stack, uint32_t tid, size_t extra) {
    const struct step *steps = stack->steps.items;
    uint64_t outer_chain = 0;
    for (size_t at = stack->steps.count - 1; at-- > 0;) {
        outer_chain = hash_pair(outer_chain, function_of(&steps[at + 1]));
        if (at == extra || is_join_point(&steps[at]))
            sight(joins, point_key(&steps[at], tid), outer_chain, tid);
    }
}

void joins_witness(struct joins *joins, const struct stack *stack, uint32_t tid) {
    if (stack->steps.count)
        sight_all(joins, stack, tid, SIZE_MAX);
}

/* How many of the outermost return addresses are still in place, or -1 if one is not. */
static int count_unchanged_returns(const struct stack *stack, size_t count,
                                   struct stack_memory dump, struct stack_memory live) {
    int unchanged = 0;
    for (size_t at = count; at-- > 0 && unchanged < RETURNS_COMPARED;) {
        const struct step *step = &stack->steps.items[at];
        uint64_t offset = step->sp - step->slot_depth - dump.start;
        if (!step->slot_depth || offset > dump.size || dump.size - offset < sizeof(uint64_t))
            continue;
        if (memcmp(dump.bytes + offset, live.bytes + offset, sizeof(uint64_t)) != 0)
            return -1;
        unchanged++;
    }
    return unchanged;
}

static enum call_verdict check_call(struct joins *joins, const struct step *callee) {
    const struct step *caller = callee + 1;
    if (caller->kind != STEP_NATIVE)
        return CALL_POSSIBLE;
    struct checked_call call = {
        .key = hash_pair(hash_pair(caller->image->id, caller->address), function_of(callee))};
    uint32_t id = table_find(&joins->calls, &call, sizeof(call.key));
    if (id != TABLE_MISSING)
        return joins->calls.items[id].verdict;
    call.verdict = call_check(caller, callee);
    table_intern(&joins->calls, &call, sizeof(call.key));
    return call.verdict;
}

static bool outer_frames_fit(struct joins *joins, const struct stack *stack, size_t edge,
                             int unchanged_returns) {
    const struct step *steps = stack->steps.items;
    if (unchanged_returns < 0 ||
        (unchanged_returns < RETURNS_SUFFICIENT && check_call(joins, &steps[edge]) != CALL_PROVEN))
        return false;
    for (size_t at = edge; at + 1 < stack->steps.count; at++) {
        if (check_call(joins, &steps[at]) == CALL_REFUTED)
            return false;
    }
    return true;
}

uint64_t joins_continue(struct joins *joins, struct walk *walk, uint32_t tid,
                        struct stack_memory live) {
    struct stack *stack = walk->stack;
    struct stack_memory dump = walk->memory;
    size_t sampled = stack->steps.count, edge = sampled - 1;
    if (live.size <= dump.size)
        return 0;
    int unchanged_returns = count_unchanged_returns(stack, sampled, dump, live);
    struct walk onward = *walk;
    walk_resume(&onward, live);
    walk->ran_out = onward.ran_out;
    uint64_t top = stack->end == END_ROOT ? walk_sp(&onward) : 0;
    if (!top || stack->steps.count <= sampled ||
        !outer_frames_fit(joins, stack, edge, unchanged_returns)) {
        stack->steps.count = MIN(sampled, stack->steps.count);
        stack->end = END_OUT_OF_MEMORY_COPY;
        return top;
    }
    size_t point = edge;
    while (point > 0 && !is_join_point(&stack->steps.items[point]))
        point--;
    if (!is_join_point(&stack->steps.items[point]))
        point = edge;
    sight_all(joins, stack, tid, point);
    uint64_t key = point_key(&stack->steps.items[point], tid);
    stack_insert(stack, sampled, (struct step){.kind = STEP_JOIN, .address = key});
    return top;
}

bool joins_accept(const struct joins *joins, uint64_t key) {
    struct join_point wanted = {.key = key};
    uint32_t id = table_find(&joins->points, &wanted, sizeof(key));
    if (id == TABLE_MISSING)
        return false;
    /* In a thread known to change callers, a few sightings may agree by chance. */
    enum { CONVINCING_SIGHTINGS = 8 };
    const struct join_point *point = &joins->points.items[id];
    return !point->is_ambiguous && (point->sightings >= CONVINCING_SIGHTINGS ||
                                    !intmap_get(&joins->ambiguous_threads, point->tid));
}

void joins_trim(struct joins *joins) {
    if (joins->points.count + joins->calls.count > POINT_LIMIT / 8)
        joins_free(joins);
}

void joins_free(struct joins *joins) {
    table_free(&joins->points);
    table_free(&joins->calls);
    intmap_free(&joins->ambiguous_threads);
}

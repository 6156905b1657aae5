/* Completing a stack that outgrew its dump, from the thread's stack as it is a moment later.
 *
 * The thread may have moved on, so the outer frames must pass three checks. The outermost return
 * addresses of the dump are still in place. Each outer frame's call instruction fits its callee.
 * And no other outer chain is ever seen at the same join point, a frame at a given depth of a given
 * thread. The last is known only in the end, so a joined stack holds a STEP_JOIN until then. */
#pragma once

#include "base/table.h"
#include "unwind/walk.h"

struct join_point {
    uint64_t key;
    uint64_t outer_chain; /* a hash of its functions */
    uint32_t tid, sightings;
    bool is_ambiguous;
};

struct checked_call {
    uint64_t key;
    uint64_t verdict; /* enum call_verdict */
};

/* All zeroes knows nothing yet. */
struct joins {
    TABLE(struct join_point) points;
    TABLE(struct checked_call) calls;
    struct intmap ambiguous_threads;
};

/* Continues a walk that ran out of memory. If the checks fail, the stack stays as it was. Returns
 * the top of the thread's stack if `live` led to a root at all, else 0; the walk's `ran_out`
 * then says whether more memory might have. */
uint64_t joins_continue(struct joins *joins, struct walk *walk, uint32_t tid,
                        struct stack_memory live);
/* Takes a whole stack as evidence. */
void joins_witness(struct joins *joins, const struct stack *stack, uint32_t tid);
/* Whether the STEP_JOIN with this address stands, on all the evidence so far. */
bool joins_accept(const struct joins *joins, uint64_t key);
/* Forgets everything if it has grown large. Steps that are still held then fall. */
void joins_trim(struct joins *joins);
void joins_free(struct joins *joins);

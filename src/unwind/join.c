#include "unwind/join.h"

#include <errno.h>

#include "base/clock.h"
#include "unwind/rules.h"

#define FIRST_READ ((size_t)256 << 10)
#define COPIED_BYTES_LIMIT ((size_t)64 << 20)
#define IDLE_LIMIT (2 * SECOND)
/* Between tries for a thread that keeps leaving its frames. Each costs it one debug exception. */
#define SHORTEST_PAUSE (MILLISECOND / 2)
#define LONGEST_PAUSE (100 * MILLISECOND)

struct outer_frames {
    uint64_t process; /* its serial number */
    int watchpoint;   /* or -1, and then there is no copy */
    uint64_t slot;    /* the address of the return address that is watched */
    struct stack_memory copy;
    uint64_t copied_at;
    uint64_t sampled_at, next_try, pause;
};

static void drop_copy(struct joins *joins, struct outer_frames *outer) {
    if (outer->watchpoint < 0)
        return;
    joins->host->unwatch(joins->host, take_descriptor(&outer->watchpoint));
    joins->copied_bytes -= outer->copy.size;
    free((void *)TAKE(outer->copy.bytes));
}

void joins_forget(struct joins *joins, uint32_t tid) {
    struct outer_frames *outer = intmap_remove(&joins->by_tid, tid);
    if (outer)
        drop_copy(joins, outer);
    free(outer);
}

static struct outer_frames *outer_frames_of(struct joins *joins, const struct deep_sample *sample) {
    uint32_t tid = sample->thread->tid;
    struct outer_frames *outer = intmap_get(&joins->by_tid, tid);
    if (!outer || outer->process != sample->process->serial) {
        joins_forget(joins, tid);
        outer = NEW(struct outer_frames);
        *outer = (struct outer_frames){.process = sample->process->serial, .watchpoint = -1};
        intmap_put(&joins->by_tid, tid, outer);
    }
    outer->sampled_at = sample->time;
    return outer;
}

/* Where the return into a step was found, or 0. */
static uint64_t slot_of(const struct step *step) {
    return step->slot_depth ? step->sp - step->slot_depth : 0;
}

/* A walk that can be undone. Going on replaces the steps of the frame where it ended. */
struct trial {
    struct walk *walk;
    struct walk before;
    enum stack_end end;
    VECTOR(struct step) last_steps;
};

static struct trial trial_begin(struct walk *walk) {
    struct trial trial = {walk, *walk, walk->stack->end};
    for (size_t at = walk->frame_start; at < walk->stack->steps.count; at++)
        vector_push(&trial.last_steps, walk->stack->steps.items[at]);
    return trial;
}

static void trial_undo(const struct trial *trial) {
    struct stack *stack = trial->walk->stack;
    *trial->walk = trial->before;
    stack->end = trial->end;
    stack->steps.count = trial->before.frame_start;
    VECTOR_EACH(step, &trial->last_steps)
        vector_push(&stack->steps, *step);
}

static void trial_free(struct trial *trial) {
    vector_free(&trial->last_steps);
}

/* The dump, and then what the copy has beyond it. */
static struct stack_memory combine(struct joins *joins, struct stack_memory dump,
                                   struct stack_memory copy) {
    uint64_t size = copy.start + copy.size - dump.start;
    if (size <= dump.size || size > STACK_SIZE_LIMIT)
        return dump;
    vector_reserve(&joins->memory, size);
    uint8_t *bytes = memcpy(joins->memory.items, dump.bytes, dump.size);
    uint64_t rest = MIN(size - dump.size, copy.size);
    memset(bytes + dump.size, 0, size - dump.size - rest);
    memcpy(bytes + size - rest, copy.bytes + copy.size - rest, rest);
    return (struct stack_memory){dump.start, size, bytes};
}

/* Whether a frame that the sample itself shows, up to `last_sp`, returns through the watched slot.
 * From there outwards the dump must agree with the copy, lest another thread has used the stack. */
static bool has_watched_frame(const struct walk *walk, uint64_t last_sp,
                              const struct outer_frames *outer) {
    const struct step *steps = walk->stack->steps.items;
    bool has_it = false;
    for (size_t at = 1; at < walk->stack->steps.count && steps[at - 1].sp <= last_sp; at++) {
        uint64_t slot = slot_of(&steps[at]), sampled, copied;
        has_it |= slot == outer->slot;
        if (has_it && slot &&
            !(walk_read(&(struct walk){.memory = walk->memory}, slot, &sampled) &&
              walk_read(&(struct walk){.memory = outer->copy}, slot, &copied) && sampled == copied))
            return false;
    }
    return has_it;
}

bool joins_complete(struct joins *joins, const struct deep_sample *sample) {
    struct outer_frames *outer = outer_frames_of(joins, sample);
    if (outer->watchpoint < 0 || sample->time <= outer->copied_at)
        return false;
    if (joins->host->has_fired(joins->host, outer->watchpoint)) {
        drop_copy(joins, outer);
        return false;
    }
    struct walk *walk = sample->walk;
    CLEANUP(trial_free) struct trial trial = trial_begin(walk);
    walk_resume(walk, combine(joins, walk->memory, outer->copy));
    if (walk->stack->end != END_ROOT || !has_watched_frame(walk, walk_sp(&trial.before), outer)) {
        trial_undo(&trial);
        return false;
    }
    outer->next_try = outer->pause = 0;
    walk->stack->is_joined = true;
    return true;
}

/* Walks on through the stack as it is now. The callers that it finds may not be the sample's, but
 * the stack's top is. Returns that, or 0. */
static uint64_t walk_live_stack(struct joins *joins, const struct trial *trial,
                                const struct thread *thread) {
    struct walk *walk = trial->walk;
    struct stack_memory dump = walk->memory;
    size_t size = MAX(FIRST_READ, 2 * dump.size);
    if (thread->stack_top > dump.start + dump.size &&
        thread->stack_top - dump.start <= STACK_SIZE_LIMIT)
        size = thread->stack_top - dump.start;
    for (;; size = MIN(4 * size, STACK_SIZE_LIMIT)) {
        vector_reserve(&joins->memory, size);
        uint8_t *bytes = (uint8_t *)joins->memory.items;
        size_t copied = host_read_memory(joins->host, thread->tid, dump.start, bytes, size);
        if (copied <= dump.size)
            return 0;
        walk_resume(walk, (struct stack_memory){dump.start, copied, bytes});
        if (walk->stack->end == END_ROOT)
            return walk_sp(walk) + ABOVE_ROOT;
        if (copied < size || !walk->ran_out || size >= STACK_SIZE_LIMIT)
            return 0;
        trial_undo(trial);
    }
}

/* A watchpoint sees only the thread's own writes. The kernel writes a signal's return address, and
 * a goroutine may run on any thread. */
static bool can_be_watched(const struct step *caller) {
    if (!slot_of(caller) || slot_of(caller) % sizeof(uint64_t))
        return false;
    const struct rule *rule =
        caller->kind == STEP_NATIVE ? rules_find(caller->image, caller->address, false) : NULL;
    return !rule || (rule->kind != RULE_SIGNAL && !rule->is_go);
}

/* The further out a frame is, the longer it lasts, but deeper samples must still show it. Returns
 * the step that it returns to, or NULL. */
static const struct step *choose_caller(const struct stack *stack, const struct walk *sampled) {
    enum { FULL_DUMP = 16 << 10 };
    struct stack_memory dump = sampled->memory;
    uint64_t limit = walk_sp(sampled);
    if (dump.size >= FULL_DUMP)
        limit = MIN(limit, dump.start + dump.size / 4 * 3);
    const struct step *steps = stack->steps.items, *chosen = NULL;
    for (size_t at = 1; at < stack->steps.count && steps[at - 1].sp <= limit; at++)
        chosen = can_be_watched(&steps[at]) ? &steps[at] : chosen;
    return chosen;
}

static void watch_and_copy(struct joins *joins, struct outer_frames *outer, uint32_t tid,
                           const struct step *caller, uint64_t top) {
    struct host *host = joins->host;
    uint64_t start = caller[-1].sp, size = top - start;
    drop_copy(joins, outer);
    if (size > STACK_SIZE_LIMIT || joins->copied_bytes + size > COPIED_BYTES_LIMIT)
        return;
    outer->slot = slot_of(caller);
    outer->watchpoint = host->watch(host, tid, outer->slot);
    if (outer->watchpoint < 0) {
        joins->lacks_watchpoints |= errno != ESRCH;
        return;
    }
    uint8_t *bytes = xmalloc(size);
    size = host_read_memory(host, tid, start, bytes, size);
    outer->copy = (struct stack_memory){start, size, bytes};
    outer->copied_at = host_now(host);
    joins->copied_bytes += size;
}

uint64_t joins_prepare(struct joins *joins, const struct deep_sample *sample) {
    struct outer_frames *outer = outer_frames_of(joins, sample);
    if (sample->time < outer->next_try)
        return 0;
    CLEANUP(trial_free) struct trial trial = trial_begin(sample->walk);
    uint64_t top = walk_live_stack(joins, &trial, sample->thread);
    const struct step *caller = top ? choose_caller(sample->walk->stack, &trial.before) : NULL;
    if (caller)
        watch_and_copy(joins, outer, sample->thread->tid, caller, top);
    trial_undo(&trial);
    outer->next_try = host_now(joins->host) + outer->pause;
    outer->pause = MIN(2 * outer->pause + SHORTEST_PAUSE, LONGEST_PAUSE);
    return top;
}

static void forget_up_to(struct joins *joins, uint64_t time) {
    AUTO_VECTOR id_list idle = {0};
    INTMAP_EACH(entry, &joins->by_tid) {
        if (((const struct outer_frames *)entry->value)->sampled_at <= time)
            vector_push(&idle, entry->key);
    }
    VECTOR_EACH(tid, &idle)
        joins_forget(joins, *tid);
}

void joins_sweep(struct joins *joins, uint64_t time) {
    if (time < joins->next_sweep)
        return;
    joins->next_sweep = time + IDLE_LIMIT / 2;
    if (time >= IDLE_LIMIT)
        forget_up_to(joins, time - IDLE_LIMIT);
}

void joins_free(struct joins *joins) {
    forget_up_to(joins, UINT64_MAX);
    intmap_free(&joins->by_tid);
    vector_free(&joins->memory);
}

/* One window of a recording as the worker counts it, before frames have names.
 *
 * `raw` is a profile whose frames of code are mostly a module and an address. A module's instance
 * is 1 + its index in `images`, or for generated code the serial number of its process. A stack
 * seen before costs one hash and one look-up. */
#pragma once

#include "base/buffer.h"
#include "process/process.h"
#include "recorder/namer.h"
#include "recorder/options.h"
#include "unwind/stack.h"

struct known_stack {
    uint64_t hash[2];
    uint64_t samples;
    uint32_t node;
    uint8_t end; /* enum stack_end */
    bool is_joined, has_gap;
};

struct tally {
    const struct record_options *options;
    uint32_t serial; /* never 0 */
    uint64_t start, end;
    struct profile *raw; /* with the counters and notes known so far */
    image_list images;   /* each with a reference */
    struct intmap modules_by_image;
    TABLE(struct known_stack) stacks;
    site_list new_sites;       /* for the namer */
    struct intmap unnamed_jit; /* process serial -> id_list of frames */
    note_list jit_advice;      /* from the runtimes, for JIT code without names */
    uint64_t lost_sideband;
    bool extends_stacks, never_extends; /* as the capture has it */
    bool lacks_watchpoints;
    bool is_last;
    VECTOR(uint64_t) words;
};

struct tally *tally_new(const struct record_options *options, uint32_t serial, uint64_t start);
void tally_free(struct tally *tally);
DEFINE_AUTO(struct tally *, tally_free)

/* At the memory limit, from where new stacks go under MARKER_OVERFLOW. */
bool tally_is_full(const struct tally *tally);
/* Counts a sample's stack and returns its node, which has no weight until tally_add. */
uint32_t tally_stack(struct tally *tally, const struct stack *stack, const struct process *process);
/* A marker frame on top of a stack. */
uint32_t tally_marker(struct tally *tally, uint32_t node, const char *name);
/* Only what the options ask for is kept apart. NULL stands for tasks outside our PID namespace. */
uint32_t tally_origin(struct tally *tally, struct process *process, struct thread *thread,
                      uint32_t cpu);
/* Returns the count, for profile_add_value on `raw`. Labels go on the origin: see labels.h. */
uint32_t tally_add(struct tally *tally, uint32_t origin, uint32_t node, uint64_t weight,
                   uint64_t time);

/* The same for weight that came about over a stretch of time, along which a timeline spreads it. */
uint32_t tally_add_over(struct tally *tally, uint32_t origin, uint32_t node, uint64_t weight,
                        uint64_t start, uint64_t end);

/* The same stack or origin in the next window. */
uint32_t tally_carry_node(struct tally *into, const struct tally *from, uint32_t node);
uint32_t tally_carry_origin(struct tally *into, const struct tally *from, uint32_t origin);

/* Offers each JIT address of the process that is still without a name. */
void tally_name_late(struct tally *tally, const struct process *process,
                     bool (*name)(void *context, uint64_t address, struct frame_name *name),
                     void *context);

/* Of an unnamed frame in a file. */
static inline uint32_t tally_image_index(const struct tally *tally, const struct frame *frame) {
    return tally->raw->modules.items[frame->module].instance - 1;
}

/* NULL unless the frame is in a file. */
static inline struct image *tally_image_of(const struct tally *tally, const struct frame *frame) {
    bool is_in_file = frame->is_unnamed && frame->kind == FRAME_USER;
    return is_in_file && frame->module ? tally->images.items[tally_image_index(tally, frame)]
                                       : NULL;
}

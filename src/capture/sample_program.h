/* The BPF program that runs in each sample's interrupt, where we may load one. It has three jobs.
 *
 * It drops the samples of processes known to be outside the target, before their stacks are copied.
 * It copies an interpreter's list of frames, for each thread whose frame_probe it is given.
 * And it copies, page by page, a stack that the kernel's dump would cut short (Linux 5.15). That is
 * exact, as the thread is stopped meanwhile. It knows a deep main thread by itself, and any other
 * once it is told the stack's top. Everything works without it, at more cost and with less depth.
 */
#pragma once

#include "base/intmap.h"
#include "capture/rings.h"
#include "event/event.h"

#define STACK_PAGE_SIZE 4096

/* The raw data of a record in a RING_STACK_PAGES ring. Pages that are not in memory have none. */
struct stack_page {
    uint64_t time, sp; /* the same for all pages of a sample */
    uint64_t address;  /* or 0 if the bytes are probed_frames, up to one whose address is 0 */
    uint8_t bytes[STACK_PAGE_SIZE];
};

struct sample_program {
    int program; /* or -1 */
    int outsiders, stack_tops, frame_probes, outputs, scratch;
    bool copies_stacks;
    uint64_t copy_limit;
    struct intmap known_outsiders;
    VECTOR(int) output_events;
};

/* Whether the copying half would load. */
bool sample_program_can_copy_stacks(void);
/* Copies stacks beyond `dump_size` if the rings have RING_STACK_PAGES. */
void sample_program_load(struct sample_program *program, const struct rings *rings,
                         uint32_t dump_size);
void sample_program_close(struct sample_program *program);

/* For the sampler thread. */
void sample_program_set_outsider(struct sample_program *program, uint32_t pid, bool is_outsider);
/* For any thread. */
void sample_program_set_stack_top(const struct sample_program *program, uint32_t tid, uint64_t top);
void sample_program_set_frame_probe(const struct sample_program *program, uint32_t tid,
                                    const struct frame_probe *probe);

struct perf_event_attr stack_page_attributes(void);

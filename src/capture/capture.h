/* Turns a plan into a stream of the target's events, in order of time.
 *
 * With privilege the events are per CPU, which alone gives tasks shorter than a period their share.
 * Without it they are per thread, and inherited. */
#pragma once

#include "capture/perf_open.h"
#include "capture/plan.h"
#include "capture/queue.h"
#include "note/note.h"
#include "process/image.h"

struct capture;

/* Opens everything, and queues what the target looks like now. Borrows the plan, and completes its
 * sources. Adds to `notes` what it had to leave out. */
MUST_USE struct error *capture_open(struct capture_plan *plan, const struct perf_rights *rights,
                                    note_list *notes, struct capture **opened);
MUST_USE struct error *capture_start(struct capture *capture);
/* Makes an EVENT_CUT come, which for a started capture must once be the last. */
void capture_cut(struct capture *capture, bool is_last);
/* Frees the images too, so whoever holds one goes first. */
void capture_free(struct capture *capture);
/* Once the last cut has been taken. */
const image_list *capture_images(const struct capture *capture);

/* For the worker. */
struct queue *capture_queue(const struct capture *capture);
/* From now on, no sample waits as long as a quarter of a second. */
void capture_want_fresh(struct capture *capture);
/* Has one EVENT_TICK come at that time, in place of any that was asked for before. */
void capture_want_tick(struct capture *capture, uint64_t time);
/* For a few seconds, hands each sample over as it is taken. */
void capture_want_prompt(struct capture *capture);
/* From now on copies this thread's stack whole, up to `top`. False if that cannot be done. */
bool capture_extend_stack(struct capture *capture, uint32_t tid, uint64_t sp, uint64_t top);
/* From now on the process's samples, or the thread's, come with this probe's output. NULL ends
 * that. */
void capture_probe_frames(struct capture *capture, uint32_t pid, uint32_t tid,
                          const struct frame_probe *probe);
void capture_inherit_probe(struct capture *capture, uint32_t parent, uint32_t child);
bool capture_can_probe(const struct capture *capture);
/* Whether its events are of a kind whose stacks no privilege or kernel would let it extend. */
bool capture_never_extends(const struct capture *capture);
/* Has the other stack of a thread of Go's copied from now on, given go_likely_g. */
void capture_follow_go(struct capture *capture, uint32_t tid, uint64_t g);

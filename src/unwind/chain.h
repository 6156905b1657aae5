/* Stacks that the kernel or the processor has listed for us. */
#pragma once

#include "unwind/walk.h"

void chain_push_kernel(struct stack *stack, const struct sample *sample);

/* Continues a walk that has ended with the kernel's chain of frame pointers, which can cross to
 * another stack and reach beyond the dump. False, with nothing changed, unless the last frame has
 * a frame pointer and is on that chain. */
bool chain_continue(struct walk *walk, const struct sample *sample);

/* The user stack from that chain alone, or from the last branch records. */
void chain_push_user(struct walk *walk, const struct sample *sample);
void chain_push_branches(struct walk *walk, const struct sample *sample);

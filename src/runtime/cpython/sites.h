/* Which of a loop's words is its instruction pointer. That depends on where the loop was stopped,
 * and other words may hold older values of it. The true one most often agrees with the frame.
 * All zeroes knows nothing yet. */
#pragma once

#include "runtime/cpython/code.h"
#include "runtime/cpython/eval_loop.h"

struct sites {
    struct intmap by_address;
};

/* `expected` is the code that is now in the loop's frame. Returns 0 until the site is known. */
uint64_t sites_instruction(struct sites *sites, const struct loop *loop,
                           const struct code *expected);
void sites_free(struct sites *sites);

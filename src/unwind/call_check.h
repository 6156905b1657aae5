/* Whether the code allows that one frame called another. */
#pragma once

#include "unwind/stack.h"

enum call_verdict {
    CALL_REFUTED,
    CALL_POSSIBLE, /* through a pointer or a stub, or in code that we cannot read */
    CALL_PROVEN,
};

enum call_verdict call_check(const struct step *caller, const struct step *callee);

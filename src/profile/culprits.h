/* Which of the program's functions waited, allocated or made a call.
 *
 * Such stacks all end in the same few functions of the kernel or the C library, so a ranking by
 * leaf says nothing. */
#pragma once

#include "profile/functions.h"

bool profile_has_culprits(const struct profile *profile);
/* Like functions_of, but where there are culprits, the self weight of a stack goes to its innermost
 * function that is neither the system's nor a waker's, a managed one if there is any. */
function_list culprits_of(const struct calltree *tree);

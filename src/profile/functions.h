/* Weights by function, wherever it was called from.
 *
 * A function is one name, inlined or not; the kernel's are kept apart from user code of the same
 * name. Recursion counts once. A process or a thread is listed only for weight with no stack. */
#pragma once

#include "profile/calltree.h"
#include "profile/change.h"

struct function {
    const char *name; /* the tree's: unescaped */
    enum frame_kind kind;
    uint64_t self, total;
    uint64_t baseline_self, baseline_total;
};

typedef VECTOR(struct function) function_list;

/* Highest self weight first. The caller frees the vector; the names live as long as the tree. */
function_list functions_of(const struct calltree *tree);
/* The same, but the self weight of each call goes to `payers[call]`: itself or one of its callers.
 */
function_list functions_charged(const struct calltree *tree, const uint32_t *payers);

/* Who calls, and who is called by, the functions named `name`. `total` is the weight that passes
 * that way, and the highest comes first. */
function_list functions_calling(const struct calltree *tree, const char *name);
function_list functions_called_by(const struct calltree *tree, const char *name);

struct function_change {
    const struct function *function;
    struct change self, total;
};
typedef VECTOR(struct function_change) change_list;

/* Ranked: changes beyond noise in self weight, then in total weight, then the rest; each by size.
 */
change_list changes_of(const struct comparison *comparison, const function_list *functions);

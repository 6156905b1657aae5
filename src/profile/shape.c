#include "profile/shape.h"

struct error *shape_check(const struct shape *shape) {
    return NULL;
}

struct error *shape_apply(const struct shape *shape, struct profile *profile) {
    profile->grouping |= shape->grouping;
    return NULL;
}

void shape_free(struct shape *shape) {
    string_list_free(&shape->include);
    string_list_free(&shape->exclude);
}

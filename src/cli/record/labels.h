/* --label KEY=VALUE. */
#pragma once

#include "cli/flags.h"
#include "profile/profile.h"

flag_parser flag_label; /* string_list of "KEY=VALUE" */

/* A label replaces any that the profile has with the same key. */
void labels_apply(const string_list *labels, struct profile *profile);

/* Where to look for debug files, beyond the usual places. */
#pragma once

#include "base/vector.h"

struct debug_options {
    string_list folders; /* --debug-dir */
    bool use_debuginfod; /* the servers of DEBUGINFOD_URLS */
};

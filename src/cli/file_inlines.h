/* collapse --inline: inlined calls for perf script text, from the binaries on this machine. */
#pragma once

#include "format/load.h"

/* `adds_context` puts ":file:line" after each name. */
struct inline_finder *file_inlines_new(bool adds_context);
void file_inlines_free(struct inline_finder *finder);
DEFINE_AUTO(struct inline_finder *, file_inlines_free)

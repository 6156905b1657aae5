#pragma once

#include "cli/flags.h"
#include "recorder/options.h"

struct flag_group event_flags(struct event_options *options);

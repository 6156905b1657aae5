/* A recording that is cut into windows, each of which is saved or pushed. */
#pragma once

#include "cli/record/request.h"

MUST_USE struct error *record_continuously(struct request *request, int *status);

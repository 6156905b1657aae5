#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread takes no signals but those that it causes. */
MUST_USE struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                    void *context);

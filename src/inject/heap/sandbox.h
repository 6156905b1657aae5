/* Whether a seccomp filter that the program is about to set would punish the library's own system
 * calls. One that only makes them fail does not count. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Given any system call's number and first arguments. */
bool sandbox_would_punish(long call, uintptr_t first, uintptr_t second, uintptr_t third);

/* Finding the very file behind a mapping, though it was deleted or replaced, lives in another mount
 * namespace, or its process has exited. */
#pragma once

#include "event/event.h"

/* The mapping's path, without the kernel's " (deleted)". The caller frees it. */
char *mapped_file_path(const struct map_event *map);

/* A runtime maps such a file only to announce it, and goes on writing to it. */
bool mapped_file_is_jitdump(const char *path);

/* A descriptor, or -1 with `failure` set to the reason. `root` is the
 * process's root folder as last seen, or -1. */
int mapped_file_open(const struct event *event, int root, const char **failure);

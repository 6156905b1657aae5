/* From one frame line of perf script to the frames that it stands for. */
#pragma once

#include "format/perf_line.h"
#include "format/reader.h"

typedef VECTOR(uint32_t) frame_list;

/* Appends them outermost first. `is_java` matters only with the `compat` option. */
void perf_name_frames(struct profile *profile, const struct perf_script_options *options,
                      const struct perf_frame *line, bool is_java, frame_list *frames);

/* A frame with what perf script -F+srcline says on the next line: "file.c:12" or "libc.so[1f]". */
uint32_t perf_add_source(struct profile *profile, const struct perf_script_options *options,
                         uint32_t frame, struct span source);

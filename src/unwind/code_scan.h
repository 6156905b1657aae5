/* Tells whether interrupted code has built its frame, by following it to where it builds or leaves
 * one. A file for each architecture. */
#pragma once

#include "unwind/walk.h"

struct code_reader {
    /* Returns how many of the bytes there were. */
    size_t (*read)(void *context, uint64_t address, uint8_t *into, size_t size);
    void *context;
};

enum scan_verdict {
    SCAN_FRAME_BUILT, /* nothing speaks against the frame pointer */
    SCAN_CALLER_FOUND,
    SCAN_CALLER_DOUBTFUL, /* the frame pointer may skip it */
};

struct scanned_caller {
    uint64_t pc, fp;
    uint64_t sp; /* may be too low, if the code drops its arguments */
};

/* Only reads the walk. */
enum scan_verdict code_scan(struct walk *walk, struct code_reader code,
                            struct scanned_caller *caller);

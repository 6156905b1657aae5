/* Inflates a zlib or zstd section one block at a time. */
#pragma once

#include "binary/section.h"

enum { INFLATED_BLOCK = 128 << 10 };

struct inflater;

/* Borrows `source`. To go back, which only zlib can, costs about 4% of the bytes passed. */
struct inflater *inflater_new(const struct section_source *source, bool can_go_back);
void inflater_free(struct inflater *inflater);

/* Moves as close before a block as is quick. Returns the number of the block that comes next. */
uint64_t inflater_seek(struct inflater *inflater, uint64_t block);
/* Writes the next block, or drops it if `into` is NULL. False if the section is damaged. */
bool inflater_next(struct inflater *inflater, uint8_t *into);

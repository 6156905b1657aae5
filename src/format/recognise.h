/* Tells a file's format from its first bytes. */
#pragma once

#include "format/reader.h"

/* The error names what the file is instead, where that is known, and what to do about it. */
MUST_USE struct error *recognise_format(struct input *input, format_reader **reader);

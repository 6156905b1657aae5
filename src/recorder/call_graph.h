/* What a source must sample for each method of unwinding. */
#pragma once

#include "base/error.h"
#include "recorder/options.h"

/* "auto", "fp", "dwarf", "dwarf,BYTES" or "lbr". */
MUST_USE struct error *call_graph_parse(const char *text, struct call_graph *call_graph);
void call_graph_request(const struct call_graph *call_graph, struct perf_event_attr *attributes);
/* Whether stacks deeper than the dump are to be copied too. */
bool call_graph_extends_stacks(const struct call_graph *call_graph);

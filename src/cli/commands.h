/* The subcommands. Each sets `status` when it is not 0; main prints an error and picks 1 or 2. */
#pragma once

#include "base/error.h"

typedef struct error *command(int argc, char **argv, int *status);

command command_record, command_doctor;
command command_render, command_collapse, command_report, command_diff;

/* "scorch: MESSAGE" on standard error, with control characters other than line ends escaped. */
void print_message(const char *message);

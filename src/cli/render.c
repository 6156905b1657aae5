#include "cli/commands.h"
#include "cli/outputs.h"
#include "format/load.h"

struct error *command_render(int argc, char **argv, int *status) {
    AUTO(outputs_free) struct outputs *outputs = outputs_new();
    struct flag_group groups[] = {outputs_file_flags(outputs),
                                  outputs_shape_flags(outputs),
                                  outputs_draw_flags(outputs),
                                  {0}};
    struct syntax syntax = {"Usage: scorch render [FILE]", .groups = groups};
    struct operands files;
    TRY(flags_parse(&syntax, argc, argv, &files));
    outputs_default_to_stdout(outputs, FORMAT_SVG);
    TRY(outputs_check(outputs));
    AUTO(profile_free) struct profile *profile = NULL;
    struct load_options options = {.keeps_timeline = outputs_needs(outputs).timeline};
    TRY(profile_load(files.count ? files.items[0] : "-", &options, &profile));
    return outputs_write(outputs, profile, NULL);
}

/* share FUNCTION OUTPUT COMMAND...: profiles a command through libscorch, prints the share of its
 * time that was spent under one function, and writes the profile.
 *
 *     cc share.c $(pkg-config --cflags --libs scorch) -o share */
#include <scorch/scorch.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

struct search {
    const char *function;
    double weight;
};

static int add_if_under(void *context, const struct scorch_stack *stack) {
    struct search *search = context;
    for (size_t at = 0; at < stack->depth; at++) {
        if (strcmp(stack->frames[at]->name, search->function) == 0) {
            search->weight += stack->weight;
            break;
        }
    }
    return 0;
}

static int fail(struct scorch_error *error) {
    fprintf(stderr, "share: %s\n", scorch_error_message(error));
    scorch_error_free(error);
    return 1;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("Usage: share FUNCTION OUTPUT COMMAND...\n", stderr);
        return 2;
    }
    SCORCH_OPTIONS(scorch_record_options, options);
    options.command = (const char *const *)argv + 3;
    options.frequency = 999;
    struct scorch_recording *recording;
    struct scorch_error *error = scorch_recording_start(&options, &recording);
    if (error)
        return fail(error);
    pid_t child = scorch_recording_command(recording);
    scorch_recording_wait(recording, -1);
    struct scorch_profile *profile = scorch_recording_finish(recording);
    waitpid(child, NULL, 0);

    struct search search = {argv[1], 0};
    scorch_profile_walk(profile, add_if_under, &search);
    printf("%.0f of %.0f %s\n", search.weight, scorch_profile_total(profile),
           scorch_profile_unit(profile));
    error = scorch_profile_write(profile, argv[2], NULL);
    scorch_profile_free(profile);
    return error ? fail(error) : 0;
}

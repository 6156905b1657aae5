#include "cli/commands.h"

struct error *command_record(int argc, char **argv, int *status) {
    return error_new("recording is not built yet");
}

struct error *command_doctor(int argc, char **argv, int *status) {
    return error_new("doctor is not built yet");
}

#include "format/load.h"

#include <errno.h>
#include <fcntl.h>

#include "format/folded.h"

struct error *profile_load(const char *path, const struct load_options *options,
                           struct profile **result) {
    int descriptor = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (descriptor < 0)
        return error_system(errno, "cannot read %s", path);
    CLEANUP(input_close) struct input input;
    input_open(&input, descriptor);
    AUTO(profile_free) struct profile *profile = profile_new();
    profile->keeps_timeline = options->keeps_timeline;
    TRY(folded_read(&input, profile));
    TRY(TAKE(input.error));
    *result = TAKE(profile);
    return NULL;
}

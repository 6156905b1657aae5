/* library FOLDED: checks the installed libscorch on a file with "a;b 1.5" and "a;c_[k] 2", and on a
 * recording of itself. Valid as C and as C++. */
#include <assert.h>
#include <scorch/scorch.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void assert_fails(struct scorch_error *error, const char *words) {
    assert(error && strstr(scorch_error_message(error), words));
    scorch_error_free(error);
}

static int check_stack(void *context, const struct scorch_stack *stack) {
    assert(stack->depth == 2 && strcmp(stack->frames[0]->name, "a") == 0);
    const struct scorch_frame *leaf = stack->frames[1];
    bool in_kernel = strcmp(leaf->name, "c") == 0;
    assert(leaf->kind == (in_kernel ? SCORCH_FRAME_KERNEL : SCORCH_FRAME_USER));
    assert(stack->weight == (in_kernel ? 2 : 1.5) && !*leaf->module && !*stack->process);
    ++*(int *)context;
    return 0;
}

static void check_loading(const char *path) {
    struct scorch_profile *profile;
    assert_fails(scorch_profile_load("missing", NULL, &profile), "missing");
    assert(!profile && !scorch_profile_load(path, NULL, &profile));
    int visits = 0;
    uint64_t samples;
    assert(scorch_profile_walk(profile, check_stack, &visits) == 0 && visits == 2);
    assert(scorch_profile_total(profile) == 3.5);
    assert(!scorch_profile_counter(profile, "samples", &samples));

    SCORCH_OPTIONS(scorch_write_options, options);
    assert_fails(scorch_profile_write(profile, "picture", &options), "cannot tell the format");
    options.format = "svg";
    options.title = "From the library";
    assert(!scorch_profile_write(profile, "picture", &options));
    options.palette = "no such palette";
    assert_fails(scorch_profile_write(profile, "never", &options), "palette");
    options.size = offsetof(struct scorch_write_options, title);
    assert(!scorch_profile_write(profile, "by an older program", &options));
    options.size = 0;
    assert_fails(scorch_profile_write(profile, "never", &options), "size");

    struct {
        struct scorch_load_options known;
        size_t later;
    } newer = {{sizeof(newer), NULL}, 0};
    scorch_profile_free(profile);
    assert(!scorch_profile_load(path, &newer.known, &profile));
    scorch_profile_free(profile);
    newer.later = 1;
    assert_fails(scorch_profile_load(path, &newer.known, &profile), "does not know");
}

__attribute__((noinline)) static void keep_busy(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
        for (volatile int turn = 0; turn < 100000;)
            turn = turn + 1;
    }
}

static int find_busy_leaf(void *context, const struct scorch_stack *stack) {
    (void)context;
    const struct scorch_frame *leaf = stack->depth ? stack->frames[stack->depth - 1] : NULL;
    if (!leaf || strcmp(leaf->name, "keep_busy") != 0)
        return 0;
    assert(stack->pid == getpid() && strcmp(stack->process, "library") == 0);
    assert(strstr(leaf->module, "/library") && strstr(leaf->file, "library.c") && leaf->line);
    return 7;
}

static void check_recording(void) {
    struct scorch_recording *recording;
    assert_fails(scorch_recording_start(NULL, &recording), "choose one target");
    const char *const missing[] = {"no such program", NULL};
    SCORCH_OPTIONS(scorch_record_options, options);
    options.command = missing;
    assert_fails(scorch_recording_start(&options, &recording), "cannot run");

    pid_t self = getpid();
    options.command = NULL;
    options.pids = &self;
    options.pid_count = 1;
    options.frequency = 999;
    options.flags = SCORCH_RECORD_LINES;
    assert(!scorch_recording_start(&options, &recording));
    for (int window = 0; window < 2; window++) {
        keep_busy();
        assert(!scorch_recording_wait(recording, 0));
        struct scorch_profile *profile =
            window ? scorch_recording_finish(recording) : scorch_recording_cut(recording);
        uint64_t samples;
        assert(scorch_profile_counter(profile, "samples", &samples));
        assert((double)samples == scorch_profile_total(profile));
        assert(strstr(scorch_profile_summary(profile, 0), "999 Hz"));
        assert(!scorch_profile_summary(profile, 1000));
        assert(scorch_profile_walk(profile, find_busy_leaf, NULL) == 7);
        scorch_profile_free(profile);
    }
}

int main(int argc, char **argv) {
    assert(argc == 2 && *scorch_version());
    check_loading(argv[1]);
    check_recording();
    return 0;
}

#include "symbolize/debuginfod.h"

#include <errno.h>

#if SCORCH_DEBUGINFOD
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#endif

struct debuginfod {
    char *failure; /* once set, nothing more is tried */
#if SCORCH_DEBUGINFOD
    debuginfod_client *client;
    __typeof__(debuginfod_find_debuginfo) *find;
    __typeof__(debuginfod_end) *end;
#endif
};

bool debuginfod_is_built_in(void) {
    return SCORCH_DEBUGINFOD;
}

struct debuginfod *debuginfod_new(void) {
    struct debuginfod *debuginfod = NEW(struct debuginfod);
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!debuginfod_is_built_in())
        debuginfod->failure = xstrdup("this build of scorch has no debuginfod client");
    else if (!servers || !*servers)
        debuginfod->failure = xstrdup("DEBUGINFOD_URLS is not set");
    return debuginfod;
}

void debuginfod_free(struct debuginfod *debuginfod) {
    if (!debuginfod)
        return;
#if SCORCH_DEBUGINFOD
    if (debuginfod->client)
        debuginfod->end(debuginfod->client);
#endif
    free(debuginfod->failure);
    free(debuginfod);
}

const char *debuginfod_failure(const struct debuginfod *debuginfod) {
    return debuginfod->failure ? debuginfod->failure : "no debuginfod server has them";
}

#if SCORCH_DEBUGINFOD
static void load(struct debuginfod *debuginfod) {
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (library) {
        __typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
        debuginfod->find = dlsym(library, "debuginfod_find_debuginfo");
        debuginfod->end = dlsym(library, "debuginfod_end");
        debuginfod->client = begin();
    }
    if (!debuginfod->client)
        debuginfod->failure = xstrdup("libdebuginfod.so.1 could not be loaded");
}

int debuginfod_fetch(void *context, const char *build_id) {
    struct debuginfod *debuginfod = context;
    if (!debuginfod->client && !debuginfod->failure)
        load(debuginfod);
    if (debuginfod->failure)
        return -1;
    int file = debuginfod->find(debuginfod->client, (const unsigned char *)build_id, 0, NULL);
    /* A server that is down would otherwise cost its timeout for every binary. */
    if (file == -ECONNREFUSED || file == -EHOSTUNREACH || file == -ETIME)
        debuginfod->failure = xasprintf("debuginfod could not be reached (%s)", strerror(-file));
    return MAX(file, -1);
}
#else
int debuginfod_fetch(void *context, const char *build_id) {
    return -1;
}
#endif

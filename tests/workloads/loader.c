/* loader ROUNDS SECONDS FIRST.so SECOND.so: loads, runs and unloads each in turn, from a caller of
 * its own. Prints where each was loaded the first time. */
#include <dlfcn.h>
#include <stdio.h>

#include "burn.h"

static inline __attribute__((always_inline)) void use(const char *path, double seconds, int tell) {
    void *library = dlopen(path, RTLD_NOW);
    void (*enter)(double) = library ? (void (*)(double))dlsym(library, "enter") : NULL;
    if (!enter)
        abort();
    if (tell)
        printf("%p\n", (void *)enter);
    enter(seconds);
    dlclose(library);
}

FRAME void use_first(const char *path, double seconds, int tell) {
    use(path, seconds, tell);
}

FRAME void use_second(const char *path, double seconds, int tell) {
    use(path, seconds, tell);
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    for (int round = 0; round < (int)argument(argc, argv, 1, 1); round++) {
        use_first(argv[3], argument(argc, argv, 2, 1), round == 0);
        use_second(argv[4], argument(argc, argv, 2, 1), round == 0);
    }
    return 0;
}

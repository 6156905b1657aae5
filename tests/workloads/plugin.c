/* A library, or with a main a program, whose one function is named by -DNAME. */
#include <stdio.h>

#include "burn.h"

#ifndef NAME
#define NAME plugin_work
#endif

FRAME void NAME(double seconds) {
    burn(seconds);
}

FRAME void enter(double seconds) {
    NAME(seconds);
}

int main(int argc, char **argv) {
    puts("ready");
    fflush(stdout);
    enter(argument(argc, argv, 1, 1));
    return 0;
}

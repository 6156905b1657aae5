/* split SECONDS: three callers of one function, with 60, 30 and 10% of the time. */
#include "burn.h"

FRAME void work(double seconds) {
    burn(seconds);
}

FRAME void sixty(double seconds) {
    work(0.6 * seconds);
}

FRAME void thirty(double seconds) {
    work(0.3 * seconds);
}

FRAME void ten(double seconds) {
    work(0.1 * seconds);
}

int main(int argc, char **argv) {
    for (double left = argument(argc, argv, 1, 1); left > 0;) {
        double round = left < 1 ? left : 1;
        sixty(round);
        thirty(round);
        ten(round);
        left -= round;
    }
    return 0;
}

/* Looks like a CPython that is yet to come. */

// NOLINTBEGIN(readability-identifier-naming)
const unsigned long Py_Version = 0x036300f0;

__attribute__((noinline)) void PyEval_EvalCode(void) {
    for (volatile long step = 0; step < 100000000; step++)
        ;
}
// NOLINTEND(readability-identifier-naming)

int main(void) {
    PyEval_EvalCode();
    return 0;
}

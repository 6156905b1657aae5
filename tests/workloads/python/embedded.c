/* A program of another name that holds Python, as a shared or a static library. */
int Py_BytesMain(int count, char **arguments); // NOLINT(readability-identifier-naming)

int main(int count, char **arguments) {
    return Py_BytesMain(count, arguments);
}

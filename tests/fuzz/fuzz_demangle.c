#include "symbolize/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(free) char *symbol = xstrndup((const char *)data, size);
    AUTO_VECTOR buffer name = {0};
    demangle(&name, symbol);
    if (*symbol && !*buffer_text(&name))
        abort();
    return 0;
}

/* The same text, whole and in pieces, must give the same names. */
#include "runtime/jit_name.h"
#include "runtime/map_text.h"

static struct code_map read_in_pieces(const uint8_t *data, size_t size, size_t piece) {
    struct code_map map = {0};
    struct map_text text = {0};
    for (size_t at = 0; at < size; at += piece)
        map_text_feed(&text, &map, (const char *)data + at, MIN(piece, size - at));
    vector_free(&text.line);
    return map;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct code_map whole = read_in_pieces(data, size, size), cut = read_in_pieces(data, size, 7);
    AUTO_VECTOR buffer storage = {0};
    for (uint64_t address = 0; address < 0x1000; address += 0x70) {
        const struct jit_code *code = code_map_find(&whole, address);
        const struct jit_code *twin = code_map_find(&cut, address);
        if (!code && !twin)
            continue;
        if (!code || !twin || strcmp(code->name, twin->name) != 0 ||
            address - code->start >= code->size ||
            !jit_name(code->name, &(struct runtime_options){.lines = true}, &storage).name)
            abort();
    }
    code_map_clear(&whole);
    code_map_clear(&cut);
    return 0;
}

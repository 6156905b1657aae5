#include "format/json.h"

struct error *json_read(struct reading *reading) {
    struct span text;
    TRY(input_rest(reading->input, MAX_JSON_SIZE, &text));
    json_error_t failure;
    AUTO(json_decref)
    json_t *document = json_loadb(text.start, span_length(text), JSON_DECODE_INT_AS_REAL, &failure);
    if (!document)
        return error_new("it is JSON that is damaged or cut short at line %d, column %d: %s",
                         failure.line, failure.column, failure.text);
    /* The inspector protocol wraps its answer. */
    const json_t *wrapped = json_object_get(document, "profile");
    if (json_is_array(json_object_get(wrapped ?: document, "nodes")))
        return cpuprofile_read(reading, wrapped ?: document);
    if (json_is_array(json_object_get(document, "profiles")))
        return speedscope_read(reading, document);
    return error_new("it is JSON, but neither a .cpuprofile nor a speedscope file");
}

/* V8's profile is a tree of calls, and a list that names the call each sample was in. */
#include "base/clock.h"
#include "base/intmap.h"
#include "format/json.h"

#define MAX_MICROSECONDS 1e15

struct call_node {
    const json_t *json;
    struct call_node *parent;
    uint32_t node, depth; /* depth is 0 until the node is known */
};

/* Ids are keyed by their bits, so that no number is out of range. */
static uint64_t key_of(const json_t *id) {
    double number = json_is_number(id) ? json_number_value(id) : -0.5;
    uint64_t key;
    memcpy(&key, &number, sizeof(key));
    return key;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key)) ?: "";
}

static uint32_t add_node(struct profile *profile, uint32_t parent, const json_t *json) {
    const json_t *call = json_object_get(json, "callFrame");
    const char *function = text_of(call, "functionName"), *url = text_of(call, "url");
    if (!parent && strcmp(function, "(root)") == 0)
        return ROOT_NODE;
    AUTO_VECTOR buffer name = {0};
    buffer_append_text(&name, *function ? function : "(anonymous)");
    if (*url)
        buffer_printf(&name, " (%s:%.0f)",
                      text_starts_with(url, "node:") ? url : path_last_part(url),
                      json_number_value(json_object_get(call, "lineNumber")) + 1);
    struct frame frame = {.name = profile_string(profile, name.items),
                          .file = profile_string(profile, url),
                          .language = *url ? LANGUAGE_JAVASCRIPT : LANGUAGE_NATIVE};
    return profile_node(profile, parent, profile_frame(profile, &frame));
}

/* A cycle ends at the depth limit too. */
static struct error *resolve(struct reading *reading, struct call_node *call) {
    AUTO_VECTOR VECTOR(struct call_node *) path = {0};
    for (; call && !call->depth; call = call->parent) {
        vector_push(&path, call);
        if (path.count > MAX_STACK_DEPTH)
            return input_too_deep(reading->input);
    }
    while (path.count) {
        struct call_node *child = path.items[--path.count];
        child->node = add_node(reading->profile, call ? call->node : ROOT_NODE, child->json);
        child->depth = call ? call->depth + 1 : 1;
        if (child->depth > MAX_STACK_DEPTH)
            return input_too_deep(reading->input);
        call = child;
    }
    return NULL;
}

/* A file names either children or parents. */
static void link_calls(const json_t *nodes, struct call_node *calls, struct intmap *by_id) {
    size_t count = json_array_size(nodes);
    for (size_t at = 0; at < count; at++) {
        calls[at].json = json_array_get(nodes, at);
        intmap_put(by_id, key_of(json_object_get(calls[at].json, "id")), &calls[at]);
    }
    for (size_t at = 0; at < count; at++) {
        const json_t *parent = json_object_get(calls[at].json, "parent");
        const json_t *children = json_object_get(calls[at].json, "children");
        if (parent)
            calls[at].parent = intmap_get(by_id, key_of(parent));
        for (size_t index = 0; index < json_array_size(children); index++) {
            struct call_node *child = intmap_get(by_id, key_of(json_array_get(children, index)));
            if (child)
                child->parent = &calls[at];
        }
    }
}

static uint64_t nanoseconds(double microseconds) {
    return microseconds > 0 && microseconds < MAX_MICROSECONDS
               ? (uint64_t)microseconds * MICROSECOND
               : 0;
}

static struct error *read_samples(struct reading *reading, const json_t *document,
                                  const struct intmap *by_id) {
    const json_t *samples = json_object_get(document, "samples");
    const json_t *steps = json_object_get(document, "timeDeltas");
    struct profile *profile = reading->profile;
    double time = 0;
    for (size_t at = 0; at < json_array_size(samples); at++) {
        const struct call_node *call = intmap_get(by_id, key_of(json_array_get(samples, at)));
        if (!call)
            return error_new("it is a damaged .cpuprofile: sample %zu is in no known call", at + 1);
        time += json_number_value(json_array_get(steps, at));
        TRY(reading_add(reading, 0, call->node, 1, nanoseconds(time)));
        if (steps)
            profile->duration_ns = MAX(profile->duration_ns, nanoseconds(time) + 1);
    }
    return NULL;
}

struct error *cpuprofile_read(struct reading *reading, const json_t *document) {
    const json_t *nodes = json_object_get(document, "nodes");
    bool has_samples = json_array_size(json_object_get(document, "samples"));
    AUTO(free) struct call_node *calls = xcalloc(json_array_size(nodes) + 1, sizeof(*calls));
    CLEANUP(intmap_free) struct intmap by_id = {0};
    link_calls(nodes, calls, &by_id);
    for (size_t at = 0; at < json_array_size(nodes); at++) {
        TRY(resolve(reading, &calls[at]));
        double hits = json_number_value(json_object_get(calls[at].json, "hitCount"));
        if (!has_samples && hits >= 1)
            TRY(reading_add(reading, 0, calls[at].node, (uint64_t)MIN(hits, 0x1p63), 0));
    }
    reading->profile->event = profile_string(reading->profile, "cpu");
    reading->profile->unit = profile_string(reading->profile, "samples");
    return read_samples(reading, document, &by_id);
}

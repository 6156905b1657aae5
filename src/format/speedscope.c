#include <math.h>

#include "format/json.h"
#include "profile/calltree.h"
#include "profile/weight.h"

static const char *const known_units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                          "bytes"};

static const char *known_unit(const char *unit) {
    for (size_t at = 0; unit && at < ARRAY_LENGTH(known_units); at++) {
        if (strcmp(unit, known_units[at]) == 0)
            return known_units[at];
    }
    return NULL;
}

static void write_string(FILE *out, const char *text, const char *suffix) {
    AUTO_VECTOR buffer printable = {0};
    text_append_printable(&printable, text);
    buffer_append_text(&printable, suffix);
    AUTO(json_decref) json_t *string = json_string_nocheck(printable.items);
    json_dumpf(string, out, JSON_ENCODE_ANY);
}

static void write_frames(FILE *out, const struct calltree *tree) {
    const struct profile *profile = tree->profile;
    for (uint32_t id = 1; id < tree->labels.count; id++) {
        const struct label *label = &tree->labels.items[id];
        fputs(id > 1 ? ",\n{\"name\":" : "{\"name\":", out);
        write_string(out, calltree_label_name(tree, id), frame_kind_suffix(label->kind));
        if (profile->frames.items[label->frame].file) {
            fputs(",\"file\":", out);
            write_string(out, profile_text(profile, profile->frames.items[label->frame].file), "");
        }
        fputc('}', out);
    }
}

struct sample_writer {
    FILE *out;
    unsigned decimals;
    buffer weights;
};

static void write_sample(void *context, const uint32_t *labels, size_t depth, uint64_t weight) {
    struct sample_writer *writer = context;
    bool is_first = !writer->weights.count;
    fputs(is_first ? "[" : ",\n[", writer->out);
    for (size_t at = 0; at < depth; at++)
        fprintf(writer->out, at ? ",%u" : "%u", labels[at] - 1);
    fputc(']', writer->out);
    buffer_append_text(&writer->weights, is_first ? "" : ",");
    buffer_append_text(&writer->weights, weight_plain(weight, writer->decimals).text);
}

struct error *speedscope_write(FILE *out, const struct profile *profile) {
    if (profile->has_baseline)
        return error_new("speedscope files cannot hold a comparison: write .svg, .html or .txt");
    const char *name = profile->target ? profile_text(profile, profile->target) : "all";
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"scorch@" SCORCH_VERSION
          "\",\n\"profiles\":[{\"type\":\"sampled\",\"name\":",
          out);
    write_string(out, name, "");
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\n\"samples\":[",
            known_unit(profile_unit(profile)) ?: "none",
            weight_plain(profile_total(profile), profile->decimals).text);
    struct sample_writer writer = {out, profile->decimals};
    AUTO(calltree_free)
    struct calltree *tree = calltree_visit_in_time(profile, write_sample, &writer);
    fprintf(out, "],\n\"weights\":[%s]}],\n\"shared\":{\"frames\":[", buffer_text(&writer.weights));
    vector_free(&writer.weights);
    write_frames(out, tree);
    fputs("]}}\n", out);
    return NULL;
}

static struct error *damaged(void) {
    return error_new("it is a damaged speedscope file: a sample lacks its frames or its weight");
}

static struct error *read_stack(struct reading *reading, const json_t *stack, const json_t *frames,
                                uint32_t *node) {
    if (json_array_size(stack) > MAX_STACK_DEPTH)
        return input_too_deep(reading->input);
    for (size_t at = 0; at < json_array_size(stack); at++) {
        double index = json_number_value(json_array_get(stack, at));
        const json_t *frame =
            index >= 0 && index < 0x1p32 ? json_array_get(frames, (size_t)index) : NULL;
        const char *name = json_string_value(json_object_get(frame, "name"));
        if (!name)
            return damaged();
        *node =
            profile_node(reading->profile, *node,
                         reading_frame(reading->profile, (struct span){name, name + strlen(name)}));
    }
    return NULL;
}

static struct error *read_sampled(struct reading *reading, const json_t *sampled,
                                  const json_t *frames, uint32_t origin) {
    struct profile *profile = reading->profile;
    const json_t *samples = json_object_get(sampled, "samples");
    if (!json_is_array(samples))
        return error_new("it is a speedscope file of events, and only those of samples are read");
    for (size_t at = 0; at < json_array_size(samples); at++) {
        const json_t *number = json_array_get(json_object_get(sampled, "weights"), at);
        double weight = json_number_value(number);
        if (!json_is_number(number) || weight < 0)
            return damaged();
        if (weight != floor(weight) && !profile->decimals) {
            if (!profile_raise_decimals(profile, MAX_DECIMALS))
                return input_too_heavy(reading->input);
            reading->magnitude = profile_magnitude(profile);
        }
        uint32_t node = ROOT_NODE;
        TRY(read_stack(reading, json_array_get(samples, at), frames, &node));
        weight = round(weight * (double)weight_scale(profile->decimals));
        TRY(reading_add(reading, origin, node, (uint64_t)MIN(weight, 0x1p63), 0));
    }
    return NULL;
}

/* Several profiles in a file are its threads. */
struct error *speedscope_read(struct reading *reading, const json_t *document) {
    struct profile *profile = reading->profile;
    const json_t *frames = json_object_get(json_object_get(document, "shared"), "frames");
    const json_t *profiles = json_object_get(document, "profiles");
    for (size_t at = 0; at < json_array_size(profiles); at++) {
        const json_t *sampled = json_array_get(profiles, at);
        string_id unit = profile_string(
            profile, known_unit(json_string_value(json_object_get(sampled, "unit"))));
        if (at > 0 && unit != profile->unit)
            return error_new("its profiles are in different units, which do not add up");
        profile->unit = unit;
        struct origin origin = {
            .thread = profile_string(profile, json_string_value(json_object_get(sampled, "name")))};
        TRY(read_sampled(reading, sampled, frames, profile_origin(profile, &origin)));
    }
    return NULL;
}

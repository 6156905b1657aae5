#include "capture/counters.h"

#include <glob.h>

#include "base/text.h"
#include "capture/cpu_list.h"

#define LARGEST_FILE 4096
#define PMU_TYPE_SHIFT 32

struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
};

static const struct generic_event generic_events[] = {
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
};

/* Both are in the kernel's order. An outcome is an operation, then its misses. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const outcomes[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};
#define CACHE_EVENT_COUNT (ARRAY_LENGTH(caches) * ARRAY_LENGTH(outcomes))

static char *cache_event(size_t index, uint64_t *config) {
    size_t cache = index / ARRAY_LENGTH(outcomes), outcome = index % ARRAY_LENGTH(outcomes);
    *config = cache | outcome / 2 << 8 | outcome % 2 << 16;
    return xasprintf("%s-%s", caches[cache], outcomes[outcome]);
}

static bool find_generic(const char *name, struct perf_event_attr *attributes) {
    for (size_t at = 0; *name && at < ARRAY_LENGTH(generic_events); at++) {
        const struct generic_event *event = &generic_events[at];
        *attributes = (struct perf_event_attr){.type = event->type, .config = event->config};
        if (strcmp(name, event->name) == 0 || strcmp(name, event->alias) == 0)
            return true;
    }
    for (size_t at = 0; at < CACHE_EVENT_COUNT; at++) {
        uint64_t config;
        AUTO(free) char *known = cache_event(at, &config);
        *attributes = (struct perf_event_attr){.type = PERF_TYPE_HW_CACHE, .config = config};
        if (strcasecmp(name, known) == 0)
            return true;
    }
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || name[digits + 1])
        return false;
    *attributes =
        (struct perf_event_attr){.type = PERF_TYPE_RAW, .config = strtoull(name + 1, NULL, 16)};
    return true;
}

/* The first line of a PMU's file, or NULL. */
static char *read_line(const char *pmu, const char *part, const char *name) {
    AUTO(free) char *path = xasprintf("%s/%s%s", pmu, part, name);
    AUTO_VECTOR buffer text = {0};
    if (!buffer_append_file(&text, path, LARGEST_FILE))
        return NULL;
    return xstrndup(buffer_text(&text), strcspn(buffer_text(&text), "\n"));
}

static string_list paths_matching(const char *folder, const char *pattern) {
    AUTO(free) char *whole = xasprintf("%s/%s", folder, pattern);
    string_list paths = {0};
    glob_t found = {0};
    glob(whole, 0, NULL, &found);
    for (size_t at = 0; at < found.gl_pathc; at++)
        vector_push(&paths, xstrdup(found.gl_pathv[at]));
    globfree(&found);
    return paths;
}

/* The folders of the PMUs that belong to cores. Where there are several kinds, each names its own.
 */
static string_list core_pmus(const char *folder) {
    string_list pmus = paths_matching(folder, "*/cpus");
    VECTOR_EACH(path, &pmus)
        *strrchr(*path, '/') = '\0';
    return pmus.count ? pmus : paths_matching(folder, "cpu");
}

/* NULL if all of its CPUs are offline. */
static struct counter *add_counter(counter_list *found, const char *pmu) {
    AUTO(free) char *type = read_line(pmu, "type", "");
    AUTO(free) char *cpus = read_line(pmu, "cpus", "");
    if (!type || (cpus && !*cpus))
        return NULL;
    vector_push(found, (struct counter){.attributes.type = strtoul(type, NULL, 10)});
    if (cpus)
        cpu_list_parse(cpus, &vector_last(found)->cpus);
    return vector_last(found);
}

static void add_generic(const string_list *pmus, const struct perf_event_attr *attributes,
                        counter_list *found) {
    if (attributes->type == PERF_TYPE_SOFTWARE || pmus->count < 2) {
        vector_push(found, (struct counter){*attributes});
        return;
    }
    VECTOR_EACH(pmu, pmus) {
        struct counter *counter = add_counter(found, *pmu);
        if (!counter)
            continue;
        counter->attributes.config = attributes->config;
        if (attributes->type == PERF_TYPE_RAW)
            continue;
        counter->attributes.config |= (uint64_t)counter->attributes.type << PMU_TYPE_SHIFT;
        counter->attributes.type = attributes->type;
    }
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static bool deposit(struct perf_event_attr *attributes, const char *format, uint64_t value) {
    __u64 *word = text_starts_with(format, "config:")    ? &attributes->config
                  : text_starts_with(format, "config1:") ? &attributes->config1
                  : text_starts_with(format, "config2:") ? &attributes->config2
                                                         : NULL;
    AUTO_VECTOR id_list bits = {0};
    if (!word || !cpu_list_parse(strchr(format, ':') + 1, &bits))
        return false;
    VECTOR_EACH(bit, &bits) {
        *word = (*word & ~(UINT64_C(1) << *bit % 64)) | (value & 1) << *bit % 64;
        value >>= 1;
    }
    return !value;
}

static struct error *apply_field(const char *pmu, char *term, struct perf_event_attr *attributes) {
    const char *name = strsep(&term, "=");
    char *end = "";
    uint64_t value = term ? strtoull(term, &end, 0) : 1;
    AUTO(free)
    char *format = text_starts_with(name, "config") ? xasprintf("%s:0-63", name)
                                                    : read_line(pmu, "format/", name);
    if (!format)
        return error_usage("%s has no event or field \"%s\": see %s", path_last_part(pmu), name,
                           pmu);
    if (*end || end == term || !deposit(attributes, format, value))
        return error_usage("expected a number that fits the field %s (%s)", name, format);
    return NULL;
}

/* Each term is a field, or an event that the PMU defines by its fields. */
static struct error *add_by_terms(const char *pmu, const char *terms, counter_list *found) {
    struct counter *counter = add_counter(found, pmu);
    AUTO(free) char *copy = xstrdup(terms);
    char *rest = copy;
    for (char *term; counter && (term = strsep(&rest, ","));) {
        AUTO(free) char *definition = read_line(pmu, "events/", term);
        char *fields = definition ?: term;
        for (char *field; (field = strsep(&fields, ","));)
            TRY(apply_field(pmu, field, &counter->attributes));
    }
    return NULL;
}

static struct error *add_by_name(const char *folder, const char *name, counter_list *found) {
    CLEANUP(string_list_free) string_list pmus = core_pmus(folder);
    struct perf_event_attr attributes;
    if (find_generic(name, &attributes)) {
        add_generic(&pmus, &attributes, found);
        return NULL;
    }
    VECTOR_EACH(pmu, &pmus) {
        AUTO(free) char *definition = read_line(*pmu, "events/", name);
        if (definition)
            TRY(add_by_terms(*pmu, name, found));
    }
    return NULL;
}

static struct error *apply_modifiers(const char *modifiers, counter_list *found) {
    enum { MOST_PRECISE = 3 };
    bool in_user = strchr(modifiers, 'u'), in_kernel = strchr(modifiers, 'k');
    size_t precision = strlen(modifiers) - in_user - in_kernel;
    if (found->count && (modifiers[strspn(modifiers, "ukp")] || precision > MOST_PRECISE))
        return error_usage("expected u, k or up to three p after the event, not \"%s\"", modifiers);
    VECTOR_EACH(counter, found) {
        counter->attributes.exclude_user = in_kernel && !in_user;
        counter->attributes.exclude_kernel = in_user && !in_kernel;
        counter->attributes.precise_ip = precision;
    }
    return NULL;
}

struct error *counters_find(const char *folder, const char *name, counter_list *found) {
    AUTO(free) char *copy = xstrdup(name);
    char *rest = copy;
    if (!strchr(name, '/')) {
        TRY(add_by_name(folder, strsep(&rest, ":"), found));
        return apply_modifiers(rest ?: "", found);
    }
    AUTO(free) char *pmu = xasprintf("%s/%s", folder, strsep(&rest, "/"));
    const char *terms = strsep(&rest, "/");
    if (!rest)
        return error_usage("expected PMU/EVENT/ or PMU/FIELD=VALUE,.../, with its closing slash");
    TRY(add_by_terms(pmu, terms, found));
    if (!found->count)
        return error_new("this machine has no PMU \"%s\": %s lists those that it has", copy,
                         folder);
    return apply_modifiers(rest + (*rest == ':'), found);
}

void counters_free(counter_list *counters) {
    VECTOR_EACH(counter, counters)
        vector_free(&counter->cpus);
    vector_free(counters);
}

bool counter_needs_kernel(const struct counter *counter) {
    const struct perf_event_attr *attributes = &counter->attributes;
    bool is_of_scheduler = attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                           attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                           attributes->config == PERF_COUNT_SW_CGROUP_SWITCHES;
    return attributes->exclude_user || (attributes->type == PERF_TYPE_SOFTWARE && is_of_scheduler);
}

static string_list generic_names(uint32_t type) {
    string_list names = {0};
    for (size_t at = 0; at < ARRAY_LENGTH(generic_events); at++) {
        if (generic_events[at].type == type)
            vector_push(&names, xstrdup(generic_events[at].name));
    }
    return names;
}

string_list counters_software_names(void) {
    return generic_names(PERF_TYPE_SOFTWARE);
}

string_list counters_hardware_names(const char *folder) {
    string_list names = generic_names(PERF_TYPE_HARDWARE);
    for (size_t at = 0; at < CACHE_EVENT_COUNT; at++)
        vector_push(&names, cache_event(at, &(uint64_t){0}));
    CLEANUP(string_list_free) string_list pmus = core_pmus(folder);
    VECTOR_EACH(pmu, &pmus) {
        CLEANUP(string_list_free) string_list events = paths_matching(*pmu, "events/*");
        VECTOR_EACH(path, &events) {
            const char *name = path_last_part(*path);
            /* Files such as NAME.scale only describe another. */
            if (!strchr(name, '.') && !find_generic(name, &(struct perf_event_attr){0}))
                string_list_add_once(&names, xstrdup(name));
        }
    }
    return names;
}

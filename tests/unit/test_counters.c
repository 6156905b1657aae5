/* Hardware counters' names, against a constructed sysfs of a hybrid processor. */
#include <ftw.h>
#include <sys/stat.h>

#include "capture/counters.h"
#include "unit.h"

enum { BIG_TYPE = 4, SMALL_TYPE = 10 };

static char folder[] = "/tmp/scorch-pmus-XXXXXX";

static void put(const char *name, const char *line) {
    AUTO(free) char *path = xasprintf("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    AUTO(fclose) FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
}

static int construct(void **state) {
    if (!mkdtemp(folder))
        return -1;
    put("cpu_core/type", "4");
    put("cpu_core/cpus", "0-3");
    put("cpu_core/format/event", "config:0-7,32-35");
    put("cpu_core/format/umask", "config:8-15");
    put("cpu_core/format/inv", "config:23");
    put("cpu_core/format/ldlat", "config1:0-15");
    put("cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    put("cpu_core/events/mem-loads.scale", "1");
    put("cpu_atom/type", "10");
    put("cpu_atom/cpus", "4-5");
    put("software/type", "1");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static int demolish(void **state) {
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static counter_list find(const char *in, const char *name, size_t count) {
    counter_list found = {0};
    assert_null(counters_find(in, name, &found));
    assert_int_equal(found.count, count);
    return found;
}

static void assert_counter(const struct counter *counter, uint32_t type, uint64_t config) {
    assert_int_equal(counter->attributes.type, type);
    assert_int_equal(counter->attributes.config, config);
}

static void a_hybrid_processor_has_a_counter_for_each_kind_of_core(void **state) {
    CLEANUP(counters_free) counter_list found = find(folder, "instructions", 2);
    const struct counter *small = &found.items[0], *big = &found.items[1];
    assert_counter(small, PERF_TYPE_HARDWARE, (uint64_t)SMALL_TYPE << 32 | 1);
    assert_counter(big, PERF_TYPE_HARDWARE, (uint64_t)BIG_TYPE << 32 | 1);
    assert_int_equal(small->cpus.count, 2);
    assert_int_equal(small->cpus.items[0], 4);
    assert_int_equal(big->cpus.count, 4);

    CLEANUP(counters_free) counter_list raw = find(folder, "r1c2", 2);
    assert_counter(&raw.items[0], SMALL_TYPE, 0x1c2);
    CLEANUP(counters_free) counter_list software = find(folder, "faults", 1);
    assert_counter(software.items, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}

static void a_plain_processor_has_one(void **state) {
    CLEANUP(counters_free) counter_list found = find("/nowhere", "dTLB-store-misses:upp", 1);
    assert_counter(found.items, PERF_TYPE_HW_CACHE,
                   PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                       PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_int_equal(found.items->cpus.count, 0);
    assert_true(found.items->attributes.exclude_kernel && !found.items->attributes.exclude_user);
    assert_int_equal(found.items->attributes.precise_ip, 2);
}

static void fields_go_where_their_format_says(void **state) {
    CLEANUP(counters_free) counter_list named = find(folder, "mem-loads", 1);
    assert_counter(named.items, BIG_TYPE, 0x1cd);
    assert_int_equal(named.items->attributes.config1, 3);

    CLEANUP(counters_free) counter_list changed = find(folder, "cpu_core/mem-loads,ldlat=48/k", 1);
    assert_int_equal(changed.items->attributes.config1, 48);
    assert_true(counter_needs_kernel(changed.items));

    CLEANUP(counters_free) counter_list split = find(folder, "cpu_core/event=0x3a5,inv/", 1);
    assert_counter(split.items, BIG_TYPE, UINT64_C(3) << 32 | 1 << 23 | 0xa5);
}

static void malformed_names_are_refused_and_others_are_left_alone(void **state) {
    const char *const malformed[] = {"cpu_core/umask=256/", "cpu_core/umask=/", "cpu_core/nothing/",
                                     "cpu_core/inv",        "cpu_core//",       "uncore/event=1/",
                                     "cycles:pppp",         "cycles:x"};
    for (size_t at = 0; at < ARRAY_LENGTH(malformed); at++) {
        CLEANUP(counters_free) counter_list found = {0};
        AUTO(error_free) struct error *error = counters_find(folder, malformed[at], &found);
        assert_non_null(error);
    }
    find(folder, "sched:sched_switch", 0);
    find(folder, "", 0);
}

static void the_list_has_what_the_processor_names(void **state) {
    CLEANUP(string_list_free) string_list names = counters_hardware_names(folder);
    assert_string_equal(names.items[0], "cycles");
    assert_string_equal(*vector_last(&names), "mem-loads");
}

static void cores_that_are_all_offline_have_no_counter(void **state) {
    put("cpu_atom/cpus", "");
    CLEANUP(counters_free) counter_list found = find(folder, "cycles", 1);
    assert_counter(found.items, PERF_TYPE_HARDWARE, (uint64_t)BIG_TYPE << 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hybrid_processor_has_a_counter_for_each_kind_of_core),
        cmocka_unit_test(a_plain_processor_has_one),
        cmocka_unit_test(fields_go_where_their_format_says),
        cmocka_unit_test(malformed_names_are_refused_and_others_are_left_alone),
        cmocka_unit_test(the_list_has_what_the_processor_names),
        cmocka_unit_test(cores_that_are_all_offline_have_no_counter),
    };
    return cmocka_run_group_tests(tests, construct, demolish);
}

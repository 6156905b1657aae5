#include "unit.h"

#include "base/buffer.h"
#include "binary/elf_file.h"
#include "symbolize/kernel_lookup.h"

static int list_file = -1;

static struct kallsyms *list_of(const char *text) {
    static char path[32];
    auto_close(&list_file);
    list_file = memory_file(text, strlen(text));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", list_file);
    return kallsyms_new(path);
}

static void expect(struct kallsyms *symbols, uint64_t address, const char *name,
                   const char *module) {
    struct kernel_symbol found;
    assert_int_equal(kallsyms_find(symbols, address, &found), name != NULL);
    if (name) {
        assert_string_equal(found.name, name);
        assert_string_equal(found.module, module);
    }
}

static void modules_and_bpf_programs_are_named(void **state) {
    struct kallsyms *symbols = list_of("0000000000000000 A fixed_percpu_data\n"
                                       "ffffffff81000000 T startup_64\n"
                                       "ffffffff81000000 T _stext\n"
                                       "ffffffff81000100 t __pfx_vfs_read\n"
                                       "ffffffff81000110 T vfs_read\n"
                                       "ffffffff81000200 T _etext\n"
                                       "ffffffff82000000 D jiffies\n"
                                       "ffffffffc0002000 t xfs_second\t[xfs]\n"
                                       "ffffffffc0001000 t xfs_first\t[xfs]\n"
                                       "ffffffffc0003000 d xfs_data\t[xfs]\n"
                                       "ffff800000001000 t below_kernel\t[ext4]\n"
                                       "ffffffffc0100000 t bpf_prog_6deef7357e7b4530\t[bpf]\n");
    expect(symbols, 0xffffffff81000001, "startup_64", "[kernel]");
    expect(symbols, 0xffffffff810001ff, "vfs_read", "[kernel]");
    expect(symbols, 0xffff800000001004, "below_kernel", "[ext4]");
    expect(symbols, 0xffffffffc0001fff, "xfs_first", "[xfs]");
    expect(symbols, 0xffffffffc0002000, "xfs_second", "[xfs]");
    expect(symbols, 0xffffffffc0100010, "bpf_prog_6deef7357e7b4530", "[bpf]");
    expect(symbols, 0xffffffff81000200, NULL, NULL);
    expect(symbols, 0xffffffffc0003008, NULL, NULL);
    expect(symbols, 0xffffffffc0200000, NULL, NULL);
    kallsyms_free(symbols);
}

static void the_list_is_read_only_as_far_as_needed(void **state) {
    AUTO_VECTOR buffer text = {0};
    for (unsigned number = 1; number < 10000; number++)
        buffer_printf(&text, "%016x T early\n", number * 16);
    struct kallsyms *symbols = list_of(text.items);
    expect(symbols, 32, "early", "[kernel]");
    assert_int_equal(pwrite(list_file, "later", 5, text.count - 6), 5);
    expect(symbols, 9999 * 16, "later", "[kernel]");
    kallsyms_free(symbols);
}

static void a_hidden_or_missing_list_is_told_apart(void **state) {
    struct kallsyms *hidden = list_of("0000000000000000 T _stext\n0000000000000000 T vfs_read\n");
    assert_int_equal(kallsyms_state(hidden), KALLSYMS_HIDDEN);
    expect(hidden, 0xffffffff81000000, NULL, NULL);
    kallsyms_free(hidden);
    struct kallsyms *empty = list_of("");
    assert_int_equal(kallsyms_state(empty), KALLSYMS_MISSING);
    kallsyms_free(empty);
}

static void the_kernel_agrees_with_its_list(void **state) {
    struct kallsyms *symbols = kallsyms_new("/proc/kallsyms");
    struct kernel_lookup *lookup =
        kallsyms_state(symbols) == KALLSYMS_READABLE ? kernel_lookup_new() : NULL;
    if (!lookup) {
        kallsyms_free(symbols);
        print_message("needs a readable /proc/kallsyms and the right to load BPF\n");
        skip();
    }
    AUTO(fclose) FILE *list = fopen("/proc/kallsyms", "r");
    assert_non_null(list);
    unsigned compared = 0;
    for (char line[1024]; fgets(line, sizeof(line), list);) {
        if (!strstr(line, " T vfs_") && !strstr(line, " T tcp_"))
            continue;
        struct kernel_symbol found;
        uint64_t address = strtoull(line, NULL, 16) + 1;
        assert_true(kernel_lookup_find(lookup, address, &found));
        expect(symbols, address, found.name, found.module);
        compared++;
    }
    assert_true(compared > 10);
    assert_false(kernel_lookup_find(lookup, 0x1000, &(struct kernel_symbol){0}));
    kernel_lookup_free(lookup);
    kallsyms_free(symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_and_bpf_programs_are_named),
        cmocka_unit_test(the_list_is_read_only_as_far_as_needed),
        cmocka_unit_test(a_hidden_or_missing_list_is_told_apart),
        cmocka_unit_test(the_kernel_agrees_with_its_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

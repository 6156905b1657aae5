#include "unit.h"

#include "base/cursor.h"
#include "base/intmap.h"
#include "base/string_pool.h"
#include "base/text.h"

static void intmap_agrees_with_an_array(void **state) {
    void *expected[500] = {0};
    struct intmap map = {0};
    unsigned seed = 1;
    for (uintptr_t step = 1; step < 100000; step++) {
        unsigned key = rand_r(&seed) % ARRAY_LENGTH(expected);
        void *value = rand_r(&seed) % 2 ? (void *)step : NULL;
        void *old = value ? intmap_put(&map, key, value) : intmap_remove(&map, key);
        assert_ptr_equal(old, expected[key]);
        expected[key] = value;
    }
    INTMAP_EACH(entry, &map)
        assert_ptr_equal(entry->value, expected[entry->key]);
    intmap_free(&map);
}

static void strings_keep_their_ids_as_the_pool_grows(void **state) {
    struct string_pool pool = {0};
    for (int round = 0; round < 2; round++) {
        for (unsigned number = 1; number < 5000; number++) {
            assert_int_equal(string_pool_add(&pool, text_grouped(number).text), number);
            assert_string_equal(string_pool_text(&pool, number), text_grouped(number).text);
        }
    }
    assert_string_equal(string_pool_text(&pool, 1234), "1,234");
    string_pool_free(&pool);
}

static void a_cursor_stays_failed(void **state) {
    struct cursor cursor = cursor_over("\x81\x01xyz", 5);
    assert_int_equal(cursor_varint(&cursor), 129);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
    assert_int_equal(cursor_u8(&cursor), 0);
}

static void printable_text_escapes_only_what_is_not_text(void **state) {
    AUTO_VECTOR buffer text = {0};
    text_append_printable(&text, "火\x1b[0m\xff\xc2\x9b\xed\xa0\x80");
    assert_string_equal(text.items, "火\\x1b[0m\\xff\\xc2\\x9b\\xed\\xa0\\x80");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intmap_agrees_with_an_array),
        cmocka_unit_test(strings_keep_their_ids_as_the_pool_grows),
        cmocka_unit_test(a_cursor_stays_failed),
        cmocka_unit_test(printable_text_escapes_only_what_is_not_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <fcntl.h>

#include "binary/elf_file.h"
#include "unwind/call_check.h"
#include "unwind/rules.h"

#ifdef __x86_64__
#define CALL "call "
#define CALL_POINTER "call *%rax"
#define JUMP "jmp "
#define JUMP_IF "jne "
#define JUMP_POINTER "jmp *%rax"
#else
#define CALL "bl "
#define CALL_POINTER "blr x0"
#define JUMP "b "
#define JUMP_IF "b.ne "
#define JUMP_POINTER "br x0"
#endif

/* Read, and never run. `after_NAME` is the return address of a call to NAME. */
#define FUNCTION(name, body)                                                                       \
    __asm__(".pushsection .text\n.balign 16\n.type " name ", %function\n" name ":\n"               \
            ".cfi_startproc\n" body "\nret\n.cfi_endproc\n"                                        \
            ".cfi_startproc\n" CALL name "\n.type after_" name ", %function\nafter_" name ":\n"    \
            "ret\n.cfi_endproc\n.popsection")

FUNCTION("plain", "nop");
FUNCTION("calls_pointer", CALL_POINTER);
FUNCTION("ends_in_plain", JUMP "plain");
FUNCTION("ping", JUMP_IF "pong");
FUNCTION("pong", JUMP_IF "ping");
FUNCTION("ends_in_pointer", JUMP_POINTER);
FUNCTION("ends_in_library", JUMP "qsort");
FUNCTION("may_end_in_library", JUMP_IF "ends_in_library");

static struct image *open_self(void) {
    return image_new(binary_open("/self", open("/proc/self/exe", O_RDONLY), -1));
}

static struct step step_at(struct image *image, const char *symbol) {
    AUTO(elf_file_close) struct elf_file *elf = elf_file_open(image->binary->file);
    struct step step = {.kind = STEP_NATIVE, .image = image, .slot_depth = 8};
    assert_true(elf_file_find_symbol(elf, symbol, &step.address, NULL));
    return step;
}

/* On whether `plain`, in the same binary or in another, runs right above this return address. */
static enum call_verdict verdict(const char *return_address, bool is_same_binary) {
    struct image *images[] = {open_self(), open_self()};
    struct step caller = step_at(images[0], return_address);
    struct step callee = step_at(images[!is_same_binary], "plain");
    caller.address--;
    enum call_verdict result = call_check(&caller, &callee);
    for (size_t at = 0; at < ARRAY_LENGTH(images); at++) {
        rules_forget(images[at]);
        image_free(images[at]);
    }
    return result;
}

static void a_direct_call_names_its_callee(void **state) {
    assert_int_equal(verdict("after_plain", true), CALL_PROVEN);
    assert_int_equal(verdict("after_ends_in_plain", true), CALL_PROVEN);
    assert_int_equal(verdict("after_ping", true), CALL_REFUTED);
}

static void a_call_that_stays_in_its_binary_has_no_callee_elsewhere(void **state) {
    assert_int_equal(verdict("after_plain", false), CALL_REFUTED);
    assert_int_equal(verdict("after_calls_pointer", false), CALL_REFUTED);
    assert_int_equal(verdict("after_ends_in_plain", false), CALL_REFUTED);
    assert_int_equal(verdict("after_ping", false), CALL_REFUTED);
}

static void a_tail_call_may_lead_to_another_binary(void **state) {
    assert_int_equal(verdict("after_ends_in_pointer", false), CALL_POSSIBLE);
    assert_int_equal(verdict("after_ends_in_library", false), CALL_POSSIBLE);
    assert_int_equal(verdict("after_may_end_in_library", false), CALL_POSSIBLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_direct_call_names_its_callee),
        cmocka_unit_test(a_call_that_stays_in_its_binary_has_no_callee_elsewhere),
        cmocka_unit_test(a_tail_call_may_lead_to_another_binary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

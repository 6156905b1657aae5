#include "unit.h"

#include "symbolize/demangle.h"

static void expect(const char *symbol, const char *name) {
    AUTO_VECTOR buffer text = {0};
    demangle(&text, symbol);
    assert_string_equal(buffer_text(&text), name);
}

static void cpp_keeps_scopes_and_loses_parameters(void **state) {
    expect("_ZN12_GLOBAL__N_11fEi", "(anonymous namespace)::f");
    expect("_ZN3BoxIN12_GLOBAL__N_11AEE3runEv", "Box<(anonymous namespace)::A>::run");
    expect("_ZN3BoxIFviEE3runEv", "Box<void (int)>::run");
    expect("_ZN3BoxptEv", "Box::operator->");
    expect("_ZNK3BoxclEi", "Box::operator()");
    expect("_Z3maxIiET_S0_S0_", "max<int>");
    expect("_Z5labelB5cxx11v", "label");
    expect("_ZZ5labelidENKUliE_clEi", "label::{lambda(int)#1}::operator()");
    expect("_ZZNK3BoxclEvENKUlvE_clEv", "Box::operator()::{lambda()#1}::operator()");
    expect("_ZZ4callIJidEEvDpT_ENKUlvE_clEv", "call<int, double>::{lambda()#1}::operator()");
    expect("_ZN8dispatchC2Ev", "dispatch::dispatch");
}

static void rust_loses_its_hashes(void **state) {
    expect("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write");
    expect("_RNvXCs1234_4hardThtENtB2_4Work3run", "<(u8, u16) as hard::Work>::run");
    expect("_RNvXCs1234_4hardAhj4_NtB2_4Work3run", "<[u8; 4] as hard::Work>::run");
    expect("_RNvCsFGabcde_3pdf12PDFGenerator", "pdf::PDFGenerator");
}

static void clones_and_versions_get_the_plain_name(void **state) {
    expect("parse.cold", "parse");
    expect("parse.constprop.0.isra.12.cold", "parse");
    expect("_ZL5parsev.__uniq.1234567", "parse");
    expect("memcpy@@GLIBC_2.14", "memcpy");
    expect("__GI__IO_file_xsputn", "_IO_file_xsputn");
    expect("main._omp_fn.0", "main._omp_fn.0");
    expect("partial.parts", "partial.parts");
    expect(".cold", ".cold");
    expect("_Znot", "_Znot");
}

static void a_long_symbol_is_demangled(void **state) {
    AUTO_VECTOR buffer symbol = {0};
    AUTO_VECTOR buffer name = {0};
    buffer_append_text(&symbol, "_ZN");
    for (int scope = 0; scope < 200; scope++) {
        buffer_append_text(&symbol, "9namespace");
        buffer_append_text(&name, "namespace::");
    }
    buffer_append_text(&symbol, "1fEv");
    buffer_append_text(&name, "f");
    expect(symbol.items, name.items);
}

/* Each level is a function type that has the level before it twice. */
static void expect_bomb_unchanged(const char *opening) {
    enum { LEVELS = 35 };
    AUTO_VECTOR buffer symbol = {0};
    buffer_append_text(&symbol, opening);
    for (int level = 0; level < LEVELS; level++)
        buffer_append_text(&symbol, "Fv");
    buffer_append_text(&symbol, "1a");
    for (int level = 0; level < LEVELS; level++)
        buffer_printf(&symbol, "S%c_E", level < 10 ? '0' + level : 'A' + level - 10);
    buffer_append_text(&symbol, "Evv");
    expect(symbol.items, symbol.items);
}

static void what_would_never_end_stays_mangled(void **state) {
    expect_bomb_unchanged("_Z1fI");
    expect_bomb_unchanged("_Z1fIDp");
    expect("_RNvC1a1fIC1aFGzzzzzzzzz_EuE", "_RNvC1a1fIC1aFGzzzzzzzzz_EuE");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_keeps_scopes_and_loses_parameters),
        cmocka_unit_test(rust_loses_its_hashes),
        cmocka_unit_test(clones_and_versions_get_the_plain_name),
        cmocka_unit_test(a_long_symbol_is_demangled),
        cmocka_unit_test(what_would_never_end_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

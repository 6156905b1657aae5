#include "symbolize/kernel_lookup.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/text.h"

/* BPF_FUNC_snprintf, which older headers lack. */
enum { HELPER_SNPRINTF = 165 };

/* The one value of the map through which we talk to the program. */
struct exchange {
    uint64_t address;
    char text[632]; /* "name+0x12/0x80 [module]", or a number */
};

struct kernel_lookup {
    int format_map, exchange_map, program;
    struct exchange exchange;
};

/* The kernel insists on zeroes in the whole union, which an initializer does not promise. */
#define BPF_CALL_WITH(command, ...)                                                                \
    ({                                                                                             \
        union bpf_attr request;                                                                    \
        memset(&request, 0, sizeof(request));                                                      \
        __VA_ARGS__;                                                                               \
        (int)syscall(SYS_bpf, command, &request, sizeof(request));                                 \
    })

static int create_map(uint32_t value_size, uint32_t flags) {
    return BPF_CALL_WITH(BPF_MAP_CREATE, request.map_type = BPF_MAP_TYPE_ARRAY,
                         request.key_size = 4, request.value_size = value_size,
                         request.max_entries = 1, request.map_flags = flags);
}

static bool access_map(int command, int map, void *value) {
    uint32_t key = 0;
    return BPF_CALL_WITH(command, request.map_fd = map, request.key = (uintptr_t)&key,
                         request.value = (uintptr_t)value) == 0;
}

#define SET(target, number)                                                                        \
    { BPF_ALU64 | BPF_MOV | BPF_K, target, .imm = (number) }
#define POINT(target, map, offset)                                                                 \
    {BPF_LD | BPF_DW, target, BPF_PSEUDO_MAP_VALUE, .imm = (map)}, {                               \
        .imm = (offset)                                                                            \
    }

/* snprintf(exchange.text, sizeof(exchange.text), format, exchange.address) */
static int load_program(const struct kernel_lookup *lookup) {
    struct bpf_insn code[] = {
        POINT(BPF_REG_1, lookup->exchange_map, offsetof(struct exchange, text)),
        SET(BPF_REG_2, sizeof(lookup->exchange.text)),
        POINT(BPF_REG_3, lookup->format_map, 0),
        POINT(BPF_REG_4, lookup->exchange_map, offsetof(struct exchange, address)),
        SET(BPF_REG_5, sizeof(lookup->exchange.address)),
        {BPF_JMP | BPF_CALL, .imm = HELPER_SNPRINTF},
        {BPF_JMP | BPF_EXIT},
    };
    return BPF_CALL_WITH(BPF_PROG_LOAD, request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
                         request.insns = (uintptr_t)code, request.insn_cnt = ARRAY_LENGTH(code),
                         request.license = (uintptr_t) "Dual MIT/GPL",
                         memcpy(request.prog_name, "scorch_names", sizeof("scorch_names")));
}

static bool ask(struct kernel_lookup *lookup, uint64_t address) {
    lookup->exchange = (struct exchange){address};
    return access_map(BPF_MAP_UPDATE_ELEM, lookup->exchange_map, &lookup->exchange) &&
           BPF_CALL_WITH(BPF_PROG_TEST_RUN, request.test.prog_fd = lookup->program) == 0 &&
           access_map(BPF_MAP_LOOKUP_ELEM, lookup->exchange_map, &lookup->exchange) &&
           *lookup->exchange.text;
}

struct kernel_lookup *kernel_lookup_new(void) {
    char format[8] = "%pS";
    AUTO(kernel_lookup_free) struct kernel_lookup *lookup = NEW(struct kernel_lookup);
    lookup->program = -1;
    lookup->exchange_map = create_map(sizeof(lookup->exchange), 0);
    /* The verifier takes only a format that can never change. */
    lookup->format_map = create_map(sizeof(format), BPF_F_RDONLY_PROG);
    if (!access_map(BPF_MAP_UPDATE_ELEM, lookup->format_map, format) ||
        BPF_CALL_WITH(BPF_MAP_FREEZE, request.map_fd = lookup->format_map) != 0)
        return NULL;
    lookup->program = load_program(lookup);
    return ask(lookup, 0) ? TAKE(lookup) : NULL;
}

void kernel_lookup_free(struct kernel_lookup *lookup) {
    if (!lookup)
        return;
    auto_close(&lookup->program);
    auto_close(&lookup->exchange_map);
    auto_close(&lookup->format_map);
    free(lookup);
}

/* "bpf_prog_6deef7357e7b4530_name" or "bpf_trampoline_123", unlike the kernel's bpf_prog_free. */
static bool is_generated(const char *name) {
    if (text_starts_with(name, "bpf_prog_"))
        return strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 16;
    return text_starts_with(name, "bpf_trampoline_") &&
           strspn(name + strlen("bpf_trampoline_"), "0123456789");
}

bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t address,
                        struct kernel_symbol *found) {
    char *name = lookup->exchange.text, *offset = ask(lookup, address) ? strchr(name, '+') : NULL;
    if (!offset)
        return false;
    *offset = '\0';
    const char *module = strchr(offset + 1, '[');
    *found = (struct kernel_symbol){name, module               ? module
                                          : is_generated(name) ? "[bpf]"
                                                               : "[kernel]"};
    return true;
}

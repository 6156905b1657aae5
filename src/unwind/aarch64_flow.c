/* Finds the rule for code without CFI, such as the vDSO and the PLT, by following it to a return.
 *
 * The frame pointer is not enough there: a leaf's caller is only in the link register, and nothing
 * says whether that is still live. Instructions have one size and few of them touch sp, so the way
 * out can be played through, noting where each register that the caller gets back comes from. */
#include "binary/binary.h"
#include "unwind/aarch64_code.h"

enum { MOST_STEPS = 2048, MOST_FORKS = 16, MOST_STORES = 32, FARTHEST = 1 << 17 };
enum { FIRST_KEPT = 19, KEPT = REGISTER_SP - FIRST_KEPT };

/* Where a value was when the sample was taken: an offset from sp, or one of these. */
enum { LOST = INT32_MIN, IN_REGISTER /* plus its number */ };

struct path {
    uint64_t pc;
    int32_t sp; /* as an offset from the sampled one */
    int32_t origins[KEPT];
    struct {
        int32_t slot, origin;
    } stores[MOST_STORES];
    unsigned store_count;
};

static bool is_slot(int32_t origin) {
    return origin >= 0;
}

static void set_origin(struct path *path, unsigned number, int32_t origin) {
    if (number - FIRST_KEPT < KEPT)
        path->origins[number - FIRST_KEPT] = origin;
}

static bool transfer(struct path *path, bool is_load, unsigned number, int32_t slot) {
    if (number - FIRST_KEPT >= KEPT)
        return true;
    if (is_load) {
        int32_t origin = slot >= 0 ? slot : LOST;
        for (unsigned at = 0; at < path->store_count; at++)
            origin = path->stores[at].slot == slot ? path->stores[at].origin : origin;
        set_origin(path, number, origin);
        return true;
    }
    if (path->store_count == MOST_STORES)
        return false;
    path->stores[path->store_count].slot = slot;
    path->stores[path->store_count++].origin = path->origins[number - FIRST_KEPT];
    return true;
}

/* ldp, stp, ldr and str with sp as the base. */
static bool play_memory_access(struct path *path, uint32_t code) {
    enum { POST_INDEXED = 1, PRE_INDEXED = 3 };
    bool is_pair = (code & 0x3a000000) == 0x28000000, is_vector = code >> 26 & 1;
    unsigned mode = 0, size = code >> 30;
    int32_t offset;
    if (is_pair) {
        mode = code >> 23 & 3;
        offset = signed_field(code, 15, 7) * (is_vector ? 4 << size : size == 2 ? 8 : 4);
    } else if ((code & 0x3b200000) == 0x38000000) {
        mode = code >> 10 & 3;
        offset = signed_field(code, 12, 9);
    } else if ((code & 0x3b000000) == 0x39000000) {
        offset = (int32_t)(code >> 10 & 0xfff) << size;
    } else {
        return true;
    }
    int32_t slot = path->sp + (mode == POST_INDEXED ? 0 : offset);
    if (mode == POST_INDEXED || mode == PRE_INDEXED)
        path->sp += offset;
    if (is_vector || size != (is_pair ? 2 : 3))
        return true;
    bool is_load = code >> 22 & 1;
    return transfer(path, is_load, code & 31, slot) &&
           (!is_pair || transfer(path, is_load, code >> 10 & 31, slot + WORD));
}

/* Plays an instruction that is no jump. False if the path cannot be followed past it. */
static bool play(struct path *path, uint32_t code) {
    unsigned to = code & 31, from = code >> 5 & 31;
    if (code >> 16 == 0 || (code & 0xffe0001f) == 0xd4200000) /* udf, brk */
        return false;
    if (is_direct_call(code) || (code & 0xfefff000) == 0xd63f0000) { /* blr */
        set_origin(path, REGISTER_LINK, LOST);
        return true;
    }
    if ((code & 0x0a000000) == 0x08000000)
        return from != REGISTER_SP || play_memory_access(path, code);
    if ((code & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, number */
        int32_t number = (int32_t)(code >> 10 & 0xfff) << (code >> 22 & 1) * 12;
        path->sp += code >> 30 & 1 ? -number : number;
        return true;
    }
    bool may_set_sp = (code & 0x3f000000) == 0x11000000 || (code & 0x3fe00000) == 0x0b200000 ||
                      ((code & 0x1f800000) == 0x12000000 && (code >> 29 & 3) != 3);
    if ((code & 0x1c000000) == 0x10000000 || (code & 0x0e000000) == 0x0a000000) /* arithmetic */
        set_origin(path, to, LOST);
    return !may_set_sp || to != REGISTER_SP;
}

static bool rule_at_return(const struct path *path, struct rule *rule) {
    int32_t link = path->origins[REGISTER_LINK - FIRST_KEPT];
    struct rule found = frameless_rule();
    found.cfa_offset = path->sp;
    if (path->sp < 0 || (is_slot(link) ? link >= path->sp : link != IN_REGISTER + REGISTER_LINK))
        return false;
    found.return_offset = is_slot(link) ? link - path->sp : 0;
    for (size_t at = 0; at < SAVED_REGISTER_COUNT; at++) {
        unsigned number = arch_saved_registers[at];
        int32_t origin = path->origins[number - FIRST_KEPT];
        if (is_slot(origin) && origin < path->sp && origin % WORD == 0)
            found.saved[at] = (int16_t)((origin - path->sp) / WORD);
        else if (origin != IN_REGISTER + (int32_t)number)
            return false;
    }
    *rule = found;
    return true;
}

static uint32_t fetch(const struct binary *binary, uint64_t address) {
    uint32_t code;
    return binary_read(binary, address, &code, sizeof(code)) ? code : 0;
}

/* A signal's return code can itself be interrupted, or be in its system call. */
static bool is_inside_signal_return(const struct binary *binary, uint64_t pc) {
    uint64_t call = fetch(binary, pc) == SYSTEM_CALL ? pc : pc - INSTRUCTION;
    return fetch(binary, call) == SYSTEM_CALL &&
           fetch(binary, call - INSTRUCTION) == CHOOSE_SIGRETURN;
}

struct search {
    const struct binary *binary;
    struct path forks[MOST_FORKS];
    unsigned fork_count, step_count;
    uint64_t visited[MOST_STEPS];
};

static bool visit(struct search *search, uint64_t pc) {
    for (unsigned at = 0; at < search->step_count; at++) {
        if (search->visited[at] == pc)
            return false;
    }
    if (search->step_count == MOST_STEPS)
        return false;
    search->visited[search->step_count++] = pc;
    return true;
}

static bool follow(struct search *search, struct path path, struct rule *rule) {
    while (abs(path.sp) < FARTHEST && visit(search, path.pc)) {
        uint32_t code = fetch(search->binary, path.pc);
        /* The PLT's first entry has pushed two words. Only it is padded this much. */
        if (code == LEAVE_STUB && fetch(search->binary, path.pc + INSTRUCTION) == NOP &&
            fetch(search->binary, path.pc + INSTRUCTION + INSTRUCTION) == NOP)
            path.sp += 2 * WORD;
        if (code == LEAVE_STUB || is_return(code))
            return rule_at_return(&path, rule);
        int64_t distance = jump_distance(code);
        if (is_plain_jump(code)) {
            path.pc += distance;
            continue;
        }
        if (distance && search->fork_count < MOST_FORKS) {
            search->forks[search->fork_count] = path;
            search->forks[search->fork_count++].pc += distance;
        }
        if (is_indirect_jump(code) || !play(&path, code))
            return false;
        path.pc += INSTRUCTION;
    }
    return false;
}

bool arch_rule_from_flow(const struct binary *binary, uint64_t pc, bool is_exact,
                         struct rule *rule) {
    if (is_exact && is_inside_signal_return(binary, pc)) {
        *rule = (struct rule){.kind = RULE_SIGNAL};
        return true;
    }
    AUTO(free) struct search *search = NEW(struct search);
    search->binary = binary;
    struct path *start = &search->forks[search->fork_count++];
    start->pc = pc;
    for (unsigned number = FIRST_KEPT; number < REGISTER_SP; number++)
        set_origin(start, number, IN_REGISTER + (int32_t)number);
    if (!is_exact)
        set_origin(start, REGISTER_LINK, LOST);
    while (search->fork_count) {
        if (follow(search, search->forks[--search->fork_count], rule))
            return true;
    }
    return false;
}

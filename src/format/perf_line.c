#include "format/perf_line.h"

#include "base/clock.h"

/* Headers are short, apart from a tracepoint's arguments. */
#define MAX_HEADER_WORDS 24

/* perf prints -1 for a task it does not know. */
static bool parse_id(struct span text, uint32_t *id) {
    uint64_t value = 0;
    if (!span_is(text, "-1") && (!span_to_integer(text, &value) || value > UINT32_MAX))
        return false;
    *id = value;
    return true;
}

static bool parse_ids(struct span word, struct perf_header *header) {
    const char *slash = memchr(word.start, '/', span_length(word));
    if (!slash)
        return parse_id(word, &header->tid);
    return parse_id((struct span){word.start, slash}, &header->pid) &&
           parse_id((struct span){slash + 1, word.end}, &header->tid);
}

static bool parse_cpu(struct span word, struct perf_header *header) {
    if (span_length(word) < 3 || *word.start != '[' || word.end[-1] != ']' ||
        !parse_id((struct span){word.start + 1, word.end - 1}, &header->cpu_plus_one))
        return false;
    header->cpu_plus_one++;
    return true;
}

static bool parse_time(struct span word, uint64_t *time_ns) {
    const char *point = memchr(word.start, '.', span_length(word));
    uint64_t seconds, fraction;
    if (!point || word.end - point > 10 ||
        !span_to_integer((struct span){word.start, point}, &seconds) ||
        !span_to_integer((struct span){point + 1, word.end}, &fraction) || seconds > UINT32_MAX)
        return false;
    for (ptrdiff_t digits = word.end - point - 1; digits < 9; digits++)
        fraction *= 10;
    *time_ns = seconds * SECOND + fraction;
    return true;
}

/* Reads "COMMAND PID/TID [CPU] MODE" from its end, since a command may hold anything. */
static bool parse_task(struct span text, struct perf_header *header) {
    struct span rest = text, word = span_take_last_word(&rest);
    if (span_length(rest) && (span_is(word, "K") || span_is(word, "U")))
        word = (text = rest, span_take_last_word(&rest));
    if (parse_cpu(word, header))
        word = (text = rest, span_take_last_word(&rest));
    bool has_ids = parse_ids(word, header);
    header->command = has_ids ? rest : text;
    return has_ids;
}

static struct span without_colon(struct span word) {
    return (struct span){word.start, word.end - 1};
}

static void parse_after_time(struct span text, struct perf_header *header) {
    struct span rest = text, word = span_take_word(&rest);
    /* A number with more after it, but no event, is an address. */
    struct span after = rest, next = span_take_word(&after);
    if ((!span_length(next) || next.end[-1] == ':') && span_to_integer(word, &header->period)) {
        text = rest;
        word = next;
        rest = after;
    }
    bool is_event = span_ends_with(word, ":");
    if (is_event || span_starts_with(word, "PERF_RECORD_"))
        header->event = is_event ? without_colon(word) : word;
    header->rest = is_event ? rest : text;
}

/* "java 19983 cycles:" or "java 19983 1000 cycles:" */
static bool parse_timeless(struct span task, struct perf_header *header) {
    struct span rest = task;
    uint64_t period;
    if (span_to_integer(span_take_last_word(&rest), &period) && parse_task(rest, header) &&
        span_length(header->command)) {
        header->period = period;
        return true;
    }
    return parse_task(task, header) && span_length(header->command);
}

bool perf_parse_header(struct span line, bool is_expected, struct perf_header *header) {
    struct span none = {line.end, line.end}, event = none, rest = line;
    *header = (struct perf_header){none, none, none};
    for (int words = 0; span_length(rest) && words < MAX_HEADER_WORDS; words++) {
        struct span word = span_take_word(&rest);
        if (word.end[-1] != ':')
            continue;
        if (parse_time(without_colon(word), &header->time_ns)) {
            header->has_time = true;
            parse_task(span_trimmed((struct span){line.start, word.start}), header);
            parse_after_time(rest, header);
            return true;
        }
        if (!span_length(event) && words > 1)
            event = word;
    }
    if (!span_length(event))
        return is_expected && parse_timeless(line, header);
    header->event = without_colon(event);
    header->rest = span_trimmed((struct span){event.end, line.end});
    return parse_timeless(span_trimmed((struct span){line.start, event.start}), header);
}

struct span span_take_offset(struct span *symbol) {
    const char *plus = memrchr(symbol->start, '+', span_length(*symbol));
    struct span none = {symbol->end, symbol->end};
    if (!plus || plus == symbol->start)
        return none;
    struct span offset = {plus, symbol->end};
    bool is_hex = span_starts_with(offset, "+0x");
    struct span digits = {plus + (is_hex ? 3 : 1), offset.end};
    uint64_t value;
    if (is_hex ? !span_length(digits) || span_leading_hex(digits).end != digits.end
               : !span_to_integer(digits, &value))
        return none;
    symbol->end = plus;
    return offset;
}

/* The parenthesis that opens the module, which may itself end in " (deleted)". */
static const char *find_module(struct span text, bool last_parenthesis) {
    if (!span_ends_with(text, ")"))
        return NULL;
    ptrdiff_t depth = 0;
    for (const char *at = text.end; at-- > text.start;) {
        depth += (*at == ')') - (*at == '(');
        if (*at == '(' && (depth <= 0 || last_parenthesis) && is_blank(at[-1]))
            return at;
        if (depth <= 0 && !last_parenthesis)
            break;
    }
    return NULL;
}

bool perf_parse_frame(struct span line, bool last_parenthesis, struct perf_frame *frame) {
    frame->address = span_leading_hex(line);
    if (!span_length(frame->address) || span_length(frame->address) > 16 ||
        (frame->address.end < line.end && !is_blank(*frame->address.end)))
        return false;
    struct span text = span_trimmed((struct span){frame->address.end, line.end});
    const char *open = find_module(text, last_parenthesis);
    frame->symbol = span_trimmed((struct span){text.start, open ?: text.end});
    frame->module =
        open ? (struct span){open + 1, text.end - 1} : (struct span){text.end, text.end};
    struct span bare = frame->symbol;
    frame->offset = span_take_offset(&bare);
    if (span_starts_with(frame->offset, "+0x"))
        frame->symbol = bare;
    return true;
}

bool perf_looks_like_frame(struct span line) {
    struct perf_frame frame;
    return perf_parse_frame(line, false, &frame) &&
           (span_length(frame.module) || (span_length(frame.address) >= 4 &&
                                          !is_digit(line.end[-1]) && span_length(frame.symbol)));
}

#include "capture/copies.h"

#include <linux/bpf.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "unwind/walk.h"

/* No sample comes this long after its first page. */
#define LONGEST_COPY (50 * MILLISECOND)
/* Some kernels stamp a direct sample before they run its program. */
#define PROGRAM_START (80 * MICROSECOND)

struct thread_pages {
    VECTOR(const struct copied_page *) pages;
    size_t taken;
    uint64_t handled; /* the time of the last page that was taken, in any round */
};

static size_t page_size(void) {
    return sysconf(_SC_PAGESIZE);
}

bool copies_open(struct copies *copies, int map, uint64_t size) {
    void *freed = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (freed == MAP_FAILED)
        return false;
    *copies = (struct copies){map, epoll_create1(EPOLL_CLOEXEC), size, freed};
    /* The ring itself is readable whenever it holds anything. */
    epoll_ctl(copies->bell, EPOLL_CTL_ADD, map, &(struct epoll_event){EPOLLIN | EPOLLET});
    return true;
}

void copies_answer_bell(struct copies *copies) {
    epoll_wait(copies->bell, &(struct epoll_event){0}, 1, 0);
}

/* Maps the records before `end`, and no more: most recordings copy little. */
static bool map_up_to(struct copies *copies, uint64_t end) {
    /* Past its end the ring repeats itself, so that no record wraps. */
    uint64_t whole = copies->size + roundup(2 * sizeof(struct copied_page), page_size());
    if (page_size() + MIN(end, whole) <= copies->mapped)
        return true;
    size_t length = page_size() + MIN(roundup(2 * end, page_size()), whole);
    if (copies->mapped)
        munmap((void *)copies->written, copies->mapped);
    uint8_t *memory = mmap(NULL, length, PROT_READ, MAP_SHARED, copies->map, (off_t)page_size());
    copies->mapped = memory == MAP_FAILED ? 0 : length;
    copies->written = (const void *)memory;
    copies->data = memory + page_size();
    return copies->mapped;
}

static void free_thread(struct thread_pages *thread) {
    vector_free(&thread->pages);
    free(thread);
}

void copies_close(struct copies *copies) {
    if (!copies->size)
        return;
    auto_close(&copies->bell);
    munmap((void *)copies->freed, page_size());
    if (copies->mapped)
        munmap((void *)copies->written, copies->mapped);
    INTMAP_EACH(entry, &copies->by_thread)
        free_thread(entry->value);
    intmap_free(&copies->by_thread);
    vector_free(&copies->stack);
    vector_free(&copies->other_stack);
    vector_free(&copies->probed);
}

struct record {
    const struct copied_page *page; /* NULL if it is not ready, or was taken back */
    bool is_busy;
    uint64_t next;
};

static struct record record_at(const struct copies *copies, uint64_t position) {
    const uint8_t *start = copies->data + (position & (copies->size - 1));
    uint32_t header = atomic_load_explicit((const _Atomic uint32_t *)start, memory_order_acquire);
    uint32_t length = header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);
    bool is_page =
        header >= offsetof(struct copied_page, bytes) && header <= sizeof(struct copied_page);
    return (struct record){
        .page = is_page ? (const void *)(start + BPF_RINGBUF_HDR_SZ) : NULL,
        .is_busy = header & BPF_RINGBUF_BUSY_BIT,
        .next = position + ((BPF_RINGBUF_HDR_SZ + length + 7) & ~7u),
    };
}

void copies_begin_round(struct copies *copies) {
    copies->round_end = copies->size && map_up_to(copies, 0) ? *copies->written : 0;
    if (!copies->round_end || !map_up_to(copies, copies->round_end))
        return;
    for (uint64_t position = *copies->freed; position < copies->round_end;) {
        struct record record = record_at(copies, position);
        position = record.next;
        if (!record.page)
            continue;
        struct thread_pages *thread = intmap_get(&copies->by_thread, record.page->thread_key);
        if (!thread)
            intmap_put(&copies->by_thread, record.page->thread_key,
                       thread = NEW(struct thread_pages));
        if (record.page->time > thread->handled)
            vector_push(&thread->pages, record.page);
    }
}

/* The last that was begun before the sample. A copy that a later one follows has lost its. */
uint64_t copies_time_of_direct(const struct copies *copies, const struct event *event,
                               uint32_t thread_key, bool is_of_a_probe) {
    const struct thread_pages *thread = intmap_get(&copies->by_thread, thread_key);
    if (!thread)
        return 0;
    /* A probe's program always comes first, so a later copy is that of the next call. */
    uint64_t time = 0, sample_time = event->time, lead = is_of_a_probe ? 0 : PROGRAM_START;
    for (size_t at = thread->taken; at < thread->pages.count; at++) {
        uint64_t begun = thread->pages.items[at]->time;
        if (begun > sample_time + (time ? 0 : lead))
            break;
        time = begun;
    }
    return time + LONGEST_COPY > sample_time ? time : 0;
}

static void add_page(buffer *stack, const struct copied_page *page) {
    uint64_t start = page->other.start ?: page->sp;
    uint64_t offset = page->address - (start & -(uint64_t)STACK_PAGE_SIZE);
    if (offset < stack->count || offset > STACK_SIZE_LIMIT)
        return;
    vector_reserve(stack, offset - stack->count);
    memset(stack->items + stack->count, 0, offset - stack->count);
    stack->count = offset;
    buffer_append(stack, page->bytes, STACK_PAGE_SIZE);
}

static void attach_probed(buffer *probed, const struct copied_page *page, struct sample *sample) {
    const uint32_t *length = (const void *)((const uint8_t *)page - BPF_RINGBUF_HDR_SZ);
    buffer_append(probed, page->bytes, *length - offsetof(struct copied_page, bytes));
    sample->probed = (const uint8_t *)probed->items;
    sample->probed_size = probed->count;
    sample->probe_end = page->probe_end;
}

static void attach_other_page(buffer *stack, const struct copied_page *page,
                              struct sample *sample) {
    size_t below_start = page->other.start % STACK_PAGE_SIZE;
    add_page(stack, page);
    if (!stack->count)
        return;
    sample->other_place = page->other;
    sample->other_stack = (const uint8_t *)stack->items + below_start;
    sample->other_stack_size = stack->count - below_start;
}

void copies_attach(struct copies *copies, struct event *event, uint32_t thread_key, uint64_t time) {
    struct sample *sample = &event->sample;
    struct thread_pages *thread = intmap_get(&copies->by_thread, thread_key);
    if (!thread)
        return;
    struct registers registers = {0};
    if (sample->registers)
        arch_registers_from_perf(sample->registers, &registers);
    uint64_t sp = registers.value[REGISTER_SP];
    /* A direct sample that got no copy must leave the next one's alone. */
    if (time > event->time && thread->taken < thread->pages.count &&
        thread->pages.items[thread->taken]->sp != sp)
        return;
    copies->stack.count = copies->other_stack.count = copies->probed.count = 0;
    for (; thread->taken < thread->pages.count; thread->taken++) {
        const struct copied_page *page = thread->pages.items[thread->taken];
        if (page->time > time)
            break;
        if (page->time != time || page->sp != sp || !sp)
            continue;
        if (!page->address)
            attach_probed(&copies->probed, page, sample);
        else if (page->other.start)
            attach_other_page(&copies->other_stack, page, sample);
        else
            add_page(&copies->stack, page);
    }
    thread->handled = time;
    size_t below_sp = sp % STACK_PAGE_SIZE;
    const uint8_t *whole = (const uint8_t *)copies->stack.items;
    /* Equal bytes show that these are not the pages of a neighbouring sample. */
    if (copies->stack.count <= below_sp + sample->stack_size ||
        (sample->stack_size &&
         memcmp(whole + below_sp, sample->stack, MIN(sample->stack_size, 1024)) != 0))
        return;
    sample->was_extended = true;
    sample->stack = whole + below_sp;
    sample->stack_size = copies->stack.count - below_sp;
}

void copies_end_round(struct copies *copies, uint64_t until) {
    if (!copies->mapped)
        return;
    uint64_t position = *copies->freed;
    while (position < copies->round_end) {
        struct record record = record_at(copies, position);
        const struct thread_pages *thread =
            record.page ? intmap_get(&copies->by_thread, record.page->thread_key) : NULL;
        if (record.is_busy || (record.page && record.page->time + LONGEST_COPY > until &&
                               !(thread && record.page->time <= thread->handled)))
            break;
        position = record.next;
    }
    *copies->freed = position;

    AUTO_VECTOR VECTOR(uint64_t) idle = {0};
    INTMAP_EACH(entry, &copies->by_thread) {
        struct thread_pages *thread = entry->value;
        thread->pages.count = thread->taken = 0;
        if (thread->handled + LONGEST_COPY < until)
            vector_push(&idle, entry->key);
    }
    VECTOR_EACH(key, &idle)
        free_thread(intmap_remove(&copies->by_thread, *key));
}

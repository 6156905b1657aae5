#include "capture/stack_pages.h"

#include "base/clock.h"
#include "capture/sample_program.h"
#include "event/decode.h"
#include "unwind/walk.h"

/* Pages and their sample are stamped in one interrupt, in an order that depends on the kernel. */
#define SAME_INTERRUPT (400 * MICROSECOND)
/* Frames are stamped first of all. A later page of them is the next sample's. */
#define PROGRAM_START (80 * MICROSECOND)

struct page_view {
    uint64_t time, sp, address;
    uint32_t tid;
    const uint8_t *bytes;
};

static bool peek_page(struct ring *pages, struct page_view *page) {
    for (const struct perf_event_header *record; (record = ring_peek(pages)); ring_skip(pages)) {
        struct perf_event_attr attributes = stack_page_attributes();
        struct event event;
        if (!record_decode(record, &attributes, &event) || event.kind != EVENT_SAMPLE ||
            event.sample.raw_size < sizeof(struct stack_page))
            continue;
        memcpy(page, event.sample.raw, offsetof(struct stack_page, bytes));
        page->bytes = event.sample.raw + offsetof(struct stack_page, bytes);
        page->tid = event.tid;
        return true;
    }
    return false;
}

void stack_pages_drop(struct ring *pages, uint64_t time) {
    ring_refresh(pages);
    for (struct page_view page; peek_page(pages, &page) && page.time + SAME_INTERRUPT < time;)
        ring_skip(pages);
}

static void attach_frames(const struct page_view *page, struct sample *sample,
                          struct probed_frame *frames) {
    memcpy(frames, page->bytes, STACK_PAGE_SIZE);
    sample->frames = frames;
    while (sample->frame_count < PROBED_FRAME_LIMIT && frames[sample->frame_count].address)
        sample->frame_count++;
}

void stack_pages_attach(struct ring *pages, struct event *event, buffer *storage,
                        struct probed_frame frames[PROBED_FRAME_LIMIT]) {
    struct sample *sample = &event->sample;
    struct page_view page;
    stack_pages_drop(pages, event->time);
    if (!sample->registers || !peek_page(pages, &page))
        return;
    struct registers registers;
    arch_registers_from_perf(sample->registers, &registers);
    uint64_t sp = registers.value[REGISTER_SP], first_page = sp & -(uint64_t)STACK_PAGE_SIZE;
    while (page.time < event->time && (page.tid != event->tid || page.sp != sp)) {
        ring_skip(pages);
        if (!peek_page(pages, &page))
            return;
    }
    if (page.tid != event->tid || page.sp != sp || page.time > event->time + SAME_INTERRUPT)
        return;
    if (!page.address) {
        if (page.time > event->time + PROGRAM_START)
            return;
        attach_frames(&page, sample, frames);
        ring_skip(pages);
        if (!peek_page(pages, &page) || !page.address || page.tid != event->tid || page.sp != sp)
            return;
    }

    storage->count = 0;
    for (uint64_t time = page.time; peek_page(pages, &page) && page.time == time;
         ring_skip(pages)) {
        uint64_t offset = page.address - first_page;
        if (offset < storage->count || offset > STACK_SIZE_LIMIT)
            continue;
        vector_reserve(storage, offset - storage->count);
        memset(storage->items + storage->count, 0, offset - storage->count);
        storage->count = offset;
        buffer_append(storage, page.bytes, STACK_PAGE_SIZE);
    }
    size_t below_sp = sp - first_page;
    /* Equal bytes prove that these are not the pages of a neighbouring sample. */
    if (storage->count <= below_sp + sample->stack_size ||
        (sample->stack_size &&
         memcmp(storage->items + below_sp, sample->stack, MIN(sample->stack_size, 1024)) != 0))
        return;
    sample->stack = (const uint8_t *)storage->items + below_sp;
    sample->stack_size = storage->count - below_sp;
}

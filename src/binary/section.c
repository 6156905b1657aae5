#include "binary/section.h"

#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

enum { CHUNK = 4096, INFLATE_STEP = 64 << 10, LONGEST_STRING = 64 << 10 };

/* Debug sections shrink to about a quarter. Far beyond that lies a decompression bomb. */
enum { HIGHEST_RATIO = 100, ALWAYS_INFLATED = 16 << 20 };
#define LARGEST_SECTION (UINT64_C(16) << 30)
#define LARGEST_INFLATED (UINT64_C(2) << 30)
#define LARGEST_READ (UINT64_C(512) << 20)

struct inflater {
    z_stream zlib;
    ZSTD_DStream *zstd;
    uint64_t consumed; /* of the stored bytes */
    struct cursor pending;
    uint8_t input[INFLATE_STEP];
};

struct section {
    struct section_source source;
    uint8_t *bytes; /* address space for all of it, resident only where it was read */
    bool *loaded;   /* by chunk, if it is stored plain */
    struct inflater *inflater;
    uint64_t inflated;
    bool damaged;
};

static bool is_plausible(const struct section_source *source) {
    if (source->compression == COMPRESSION_NONE)
        return source->size <= LARGEST_SECTION;
    return source->compression != COMPRESSION_UNKNOWN && source->size <= LARGEST_INFLATED &&
           source->size <= ALWAYS_INFLATED + source->stored_size * HIGHEST_RATIO;
}

struct section *section_new(struct section_source source) {
    struct section *section = NEW(struct section);
    section->source = source;
    if (!is_plausible(&source)) {
        section->source.size = 0;
        section->damaged = true;
    }
    return section;
}

static void stop_inflating(struct section *section) {
    if (!section->inflater)
        return;
    inflateEnd(&section->inflater->zlib);
    ZSTD_freeDStream(section->inflater->zstd);
    free(TAKE(section->inflater));
}

void section_free(struct section *section) {
    if (!section)
        return;
    stop_inflating(section);
    if (section->bytes)
        munmap(section->bytes, section->source.size);
    free(section->loaded);
    free(section);
}

uint64_t section_size(const struct section *section) {
    return section ? section->source.size : 0;
}

uint64_t section_address(const struct section *section) {
    return section ? section->source.address : 0;
}

bool section_damaged(const struct section *section) {
    return section && section->damaged;
}

static bool read_stored(struct section *section, uint64_t offset, void *into, size_t size) {
    if (pread(section->source.file, into, size, section->source.offset + offset) == (ssize_t)size)
        return true;
    section->damaged = true;
    return false;
}

static bool load_chunks(struct section *section, uint64_t offset, uint64_t end) {
    for (uint64_t first = offset / CHUNK; first * CHUNK < end; first++) {
        if (section->loaded[first])
            continue;
        uint64_t last = first + 1, start = first * CHUNK;
        while (last * CHUNK < end && !section->loaded[last])
            last++;
        if (!read_stored(section, start, section->bytes + start,
                         MIN(last * CHUNK, section->source.size) - start))
            return false;
        memset(section->loaded + first, true, last - first);
    }
    return true;
}

static bool start_inflating(struct section *section) {
    struct inflater *inflater = section->inflater = NEW(struct inflater);
    if (section->source.compression == COMPRESSION_ZSTD)
        return (inflater->zstd = ZSTD_createDStream()) != NULL;
    return inflateInit(&inflater->zlib) == Z_OK;
}

static bool inflate_step(struct section *section) {
    struct inflater *inflater = section->inflater;
    if (!inflater->pending.left) {
        size_t size =
            MIN(sizeof(inflater->input), section->source.stored_size - inflater->consumed);
        if (!read_stored(section, inflater->consumed, inflater->input, size))
            return false;
        inflater->consumed += size;
        inflater->pending = cursor_over(inflater->input, size);
    }
    ZSTD_inBuffer in = {inflater->pending.at, inflater->pending.left};
    ZSTD_outBuffer out = {section->bytes + section->inflated,
                          MIN(INFLATE_STEP, section->source.size - section->inflated)};
    if (inflater->zstd) {
        if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &out, &in)))
            return false;
    } else {
        z_stream *zlib = &inflater->zlib;
        zlib->next_in = (Bytef *)in.src;
        zlib->avail_in = in.size;
        zlib->next_out = out.dst;
        zlib->avail_out = out.size;
        int status = inflate(zlib, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return false;
        in.pos = in.size - zlib->avail_in;
        out.pos = out.size - zlib->avail_out;
    }
    cursor_take(&inflater->pending, in.pos);
    section->inflated += out.pos;
    return in.pos || out.pos;
}

static bool inflate_until(struct section *section, uint64_t end) {
    while (section->inflated < end && !section->damaged) {
        if ((!section->inflater && !start_inflating(section)) || !inflate_step(section))
            section->damaged = true;
        if (section->damaged || section->inflated == section->source.size)
            stop_inflating(section);
    }
    return section->inflated >= end;
}

static bool reserve(struct section *section) {
    void *bytes = mmap(NULL, section->source.size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        section->damaged = true;
        return false;
    }
    /* With huge pages, each glance at the section would cost 2 MiB. */
    madvise(bytes, section->source.size, MADV_NOHUGEPAGE);
    section->bytes = bytes;
    if (section->source.compression == COMPRESSION_NONE)
        section->loaded = xcalloc(section->source.size / CHUNK + 1, sizeof(bool));
    return true;
}

struct cursor section_bytes(struct section *section, uint64_t offset, uint64_t size) {
    if (offset >= section_size(section) || (!section->bytes && !reserve(section)))
        return (struct cursor){.failed = true};
    size = MIN(size, section->source.size - offset);
    if (size > LARGEST_READ || !(section->loaded ? load_chunks(section, offset, offset + size)
                                                 : inflate_until(section, offset + size)))
        return (struct cursor){.failed = true};
    return cursor_over(section->bytes + offset, size);
}

const char *section_string(struct section *section, uint64_t offset) {
    for (size_t size = 64; size <= LONGEST_STRING; size *= 4) {
        struct cursor bytes = section_bytes(section, offset, size);
        if (bytes.failed)
            break;
        if (memchr(bytes.at, '\0', bytes.left))
            return (const char *)bytes.at;
    }
    return "";
}

bool section_copy(struct section *section, uint64_t offset, void *into, size_t size) {
    if (offset >= section_size(section) || size > section->source.size - offset)
        return false;
    if (section->source.compression == COMPRESSION_NONE)
        return read_stored(section, offset, into, size);
    struct cursor bytes = section_bytes(section, offset, size);
    cursor_read(&bytes, into, size);
    return !bytes.failed;
}

void section_release(struct section *section, uint64_t offset, uint64_t size) {
    if (offset >= section_size(section) || !section->loaded)
        return;
    uint64_t page = getpagesize(), start = roundup(offset, page);
    uint64_t end = (offset + MIN(size, section->source.size - offset)) / page * page;
    if (start < end && madvise(section->bytes + start, end - start, MADV_DONTNEED) == 0)
        memset(section->loaded + start / CHUNK, false, (end - start) / CHUNK);
}

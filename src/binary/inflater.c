#include "binary/inflater.h"

#include <zlib.h>
#include <zstd.h>

#include "base/vector.h"

enum { BLOCKS_PER_BOOKMARK = 8, INPUT_SIZE = 32 << 10 };

struct inflater {
    const struct section_source *source;
    bool can_go_back;
    z_stream zlib;
    ZSTD_DStream *zstd;
    VECTOR(z_stream *) bookmarks;
    uint64_t block;    /* the next one */
    uint64_t consumed; /* of the stored bytes, with those pending */
    struct cursor pending;
    uint8_t *input;
};

struct inflater *inflater_new(const struct section_source *source, bool can_go_back) {
    struct inflater *inflater = NEW(struct inflater);
    *inflater = (struct inflater){source, can_go_back, .input = xmalloc(INPUT_SIZE)};
    if (source->compression == COMPRESSION_ZSTD ? !(inflater->zstd = ZSTD_createDStream())
                                                : inflateInit(&inflater->zlib) != Z_OK)
        out_of_memory();
    return inflater;
}

void inflater_free(struct inflater *inflater) {
    if (!inflater)
        return;
    VECTOR_EACH(bookmark, &inflater->bookmarks) {
        inflateEnd(*bookmark);
        free(*bookmark);
    }
    vector_free(&inflater->bookmarks);
    inflateEnd(&inflater->zlib);
    ZSTD_freeDStream(inflater->zstd);
    free(inflater->input);
    free(inflater);
}

static void copy_state(z_stream *to, z_stream *from) {
    if (inflateCopy(to, from) != Z_OK)
        out_of_memory();
}

uint64_t inflater_seek(struct inflater *inflater, uint64_t block) {
    if (!inflater->bookmarks.count)
        return inflater->block;
    size_t number = MIN(block / BLOCKS_PER_BOOKMARK, inflater->bookmarks.count - 1);
    if (inflater->block > block || inflater->block < number * BLOCKS_PER_BOOKMARK) {
        inflateEnd(&inflater->zlib);
        copy_state(&inflater->zlib, inflater->bookmarks.items[number]);
        inflater->block = number * BLOCKS_PER_BOOKMARK;
        inflater->consumed = inflater->zlib.total_in;
        inflater->pending = (struct cursor){0};
    }
    return inflater->block;
}

static bool refill(struct inflater *inflater) {
    const struct section_source *source = inflater->source;
    ssize_t size = MIN(INPUT_SIZE, source->stored_size - inflater->consumed);
    if (pread(source->file, inflater->input, size, source->offset + inflater->consumed) != size)
        return false;
    inflater->consumed += size;
    inflater->pending = cursor_over(inflater->input, size);
    return true;
}

/* False if it gets nowhere. */
static bool step(struct inflater *inflater, ZSTD_outBuffer *out) {
    if (!inflater->pending.left && !refill(inflater))
        return false;
    ZSTD_inBuffer in = {inflater->pending.at, inflater->pending.left};
    size_t before = out->pos;
    if (inflater->zstd) {
        if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, out, &in)))
            return false;
    } else {
        z_stream *zlib = &inflater->zlib;
        zlib->next_in = (Bytef *)in.src;
        zlib->avail_in = in.size;
        zlib->next_out = (Bytef *)out->dst + out->pos;
        zlib->avail_out = out->size - out->pos;
        int status = inflate(zlib, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return false;
        in.pos = in.size - zlib->avail_in;
        out->pos = out->size - zlib->avail_out;
    }
    cursor_take(&inflater->pending, in.pos);
    return in.pos || out->pos > before;
}

bool inflater_next(struct inflater *inflater, uint8_t *into) {
    if (inflater->can_go_back &&
        inflater->block == inflater->bookmarks.count * BLOCKS_PER_BOOKMARK) {
        vector_push(&inflater->bookmarks, NEW(z_stream));
        copy_state(*vector_last(&inflater->bookmarks), &inflater->zlib);
    }
    AUTO(free) uint8_t *dropped = into ? NULL : xmalloc(INFLATED_BLOCK);
    uint64_t left = inflater->source->size - inflater->block++ * INFLATED_BLOCK;
    ZSTD_outBuffer out = {into ? into : dropped, MIN(INFLATED_BLOCK, left)};
    while (out.pos < out.size) {
        if (!step(inflater, &out))
            return false;
    }
    return true;
}

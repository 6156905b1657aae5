#include "cli/record/progress.h"

#include "base/clock.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

void progress_update(const struct progress *progress, const char *name, uint64_t samples) {
    if (!progress->is_shown)
        return;
    AUTO_VECTOR buffer line = {0};
    buffer_append_text(&line, ERASE_LINE "recording ");
    text_append_printable(&line, name);
    buffer_printf(&line, ": %.0f s", (double)(clock_now() - progress->start) / SECOND);
    if (progress->duration)
        buffer_printf(&line, " of %g", (double)progress->duration / SECOND);
    fprintf(stderr, "%s, %s samples (Ctrl-C to finish)", line.items, text_grouped(samples).text);
}

void progress_clear(const struct progress *progress) {
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
}

/* POST requests to one URL. Redirects are never followed, so credentials go nowhere else.
 *
 * libcurl is loaded here, on request: linked, it and its thirty libraries would add to the start-up
 * time and memory of every recording. */
#pragma once

#include "base/buffer.h"
#include "push/credentials.h"

struct http;

struct http_settings {
    const char *url;
    const string_list *headers;
    const char *ca_file; /* or NULL for the system's */
    uint64_t timeout;
    const _Atomic uint64_t *give_up_at; /* by clock_now(); may change during a request */
};

struct http_reply {
    buffer body; /* its start */
    long status;
    uint64_t retry_after; /* nanoseconds, or 0 */
};

MUST_USE struct error *http_open(const struct http_settings *settings, struct http **http);
void http_free(struct http *http);
/* Fails only if there was no reply. */
MUST_USE struct error *http_post(struct http *http, const struct credentials *credentials,
                                 const buffer *body, struct http_reply *reply);

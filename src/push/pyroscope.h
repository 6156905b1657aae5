/* Pyroscope's push protocol, and the limits that a server has unless it is told otherwise. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"
#include "push/options.h"

#define PYROSCOPE_SERVICE "service_name"
#define PYROSCOPE_LONGEST_KEY 1024
#define PYROSCOPE_LONGEST_VALUE 2048
/* Of 30, after __name__, __delta__, service_name, host, process and cgroup. */
#define PYROSCOPE_MOST_LABELS 24

/* Checks the server's URL and the tenant. */
MUST_USE struct error *pyroscope_endpoint(const struct push_options *options, char **url,
                                          string_list *headers);

/* Calls `take` with the body of each request that the window needs: none if it is empty, several if
 * it is large. `service` stands unless a label names another. Leaves the window fit only to free.
 */
typedef void request_taker(void *context, const buffer *body);
void pyroscope_encode(struct profile *window, const char *service, request_taker *take,
                      void *context);
bool pyroscope_is_request(const buffer *body);

/* Whether sending the same request again cannot help. */
bool pyroscope_refuses_for_good(long status);
/* What went wrong, without `secret` (or NULL), even if the reply repeats it. */
MUST_USE struct error *pyroscope_explain(long status, const buffer *reply, const char *secret);

#include "recorder/meter/meter.h"

struct error *meter_find(const char *event, const struct meter **meter) {
    if (event && strcmp(event, "cpu") != 0)
        return error_usage("there is no event %s", event);
    *meter = &cpu_meter;
    return NULL;
}

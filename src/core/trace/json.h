/* JSON text in a buffer that grows. */
#ifndef XF_JSON_H
#define XF_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts at zero, and its owner frees `text`. */
typedef struct {
    char *text; /* Terminated. */
    size_t length, capacity;
    bool failed; /* Memory ran out, and nothing has been added since. */
} xf_json;

void xf_json_raw(xf_json *json, const char *text);

/* Each of these writes `before` as it is, and then the value. */

/* Any bytes: those that are not UTF-8 become U+FFFD. */
void xf_json_string(xf_json *json, const char *before, const char *text);
void xf_json_count(xf_json *json, const char *before, uint64_t value);
/* value / 10^decimals, in any locale; null for UINT64_MAX. */
void xf_json_fixed(xf_json *json, const char *before, uint64_t value, unsigned decimals);

#endif

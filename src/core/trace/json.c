#include "core/trace/json.h"

#include "core/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put(xf_json *json, const char *bytes, size_t count)
{
    if (!json->failed && json->length + count >= json->capacity) {
        size_t capacity = xf_max(2 * (json->length + count), XF_KIB);
        char *text = realloc(json->text, capacity);
        json->failed = !text;
        if (text) {
            json->text = text;
            json->capacity = capacity;
        }
    }
    if (json->failed)
        return;
    memcpy(json->text + json->length, bytes, count);
    json->length += count;
    json->text[json->length] = '\0';
}

void xf_json_raw(xf_json *json, const char *text)
{
    put(json, text, strlen(text));
}

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    size_t length = 7 - xf_log2((uint8_t) ~*text | 1U); /* Its leading ones. */
    if (length < 2 || length > 4)
        return 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void xf_json_string(xf_json *json, const char *before, const char *text)
{
    xf_json_raw(json, before);
    put(json, "\"", 1);
    const char *plain = text;
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t length = character_length((const unsigned char *)text);
        if (length && byte >= ' ' && byte != '"' && byte != '\\') {
            text += length;
            continue;
        }
        char escape[8];
        (void)snprintf(escape, sizeof escape, "\\u%04x", length ? byte : 0xfffdU);
        put(json, plain, (size_t)(text - plain));
        xf_json_raw(json, escape);
        plain = ++text;
    }
    put(json, plain, (size_t)(text - plain));
    put(json, "\"", 1);
}

static void put_number(xf_json *json, uint64_t value, unsigned decimals)
{
    char digits[32];
    char *first = digits + sizeof digits;
    for (unsigned place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    put(json, first, (size_t)(digits + sizeof digits - first));
}

void xf_json_count(xf_json *json, const char *before, uint64_t value)
{
    xf_json_raw(json, before);
    put_number(json, value, 0);
}

void xf_json_fixed(xf_json *json, const char *before, uint64_t value, unsigned decimals)
{
    xf_json_raw(json, before);
    if (value == UINT64_MAX)
        xf_json_raw(json, "null");
    else
        put_number(json, value, decimals);
}

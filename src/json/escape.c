#include "json/escape.h"

#include "base/utf8.h"

enum { SURROGATE_LEAD = 0xed };

/* For each byte, the letter after its backslash; 'u' if it needs the long form; 0 if it stands for itself. */
static const char escapes[256] = {'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'b',         't',          'n', 'u',
                                  'f', 'r', 'u', 'u', 'u', 'u', 'u', 'u', 'u',         'u',          'u', 'u',
                                  'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', ['"'] = '"', ['\\'] = '\\'};

static bool at_lone_surrogate(const char *at, const char *end)
{
    return (unsigned char)at[0] == SURROGATE_LEAD && end - at >= 3 && (unsigned char)at[1] >= 0xa0;
}

size_t escape_size(struct str text)
{
    size_t size = text.len;
    const char *end = text.data + text.len;
    for (const char *at = text.data; (at += escape_plain_run(at, end)) < end; at++) {
        char letter = escapes[(unsigned char)*at];
        size += letter == 'u' ? 5 : letter ? 1 : at_lone_surrogate(at, end) ? 3 : 0;
    }
    return size;
}

char *escape_write(char *out, struct str text)
{
    const char *end = text.data + text.len;
    for (const char *at = text.data; at < end;) {
        char letter = escapes[(unsigned char)*at];
        if (!letter && !at_lone_surrogate(at, end)) {
            *out++ = *at++;
            continue;
        }
        *out++ = '\\';
        if (letter && letter != 'u') {
            *out++ = letter;
            at++;
            continue;
        }
        struct str rest = {at, letter ? 1 : 3};
        uint32_t code_unit = utf8_take(&rest);
        at = rest.data;
        *out++ = 'u';
        for (int shift = 12; shift >= 0; shift -= 4)
            *out++ = "0123456789abcdef"[code_unit >> shift & 15];
    }
    return out;
}

/* How spaces and numbers are spelt, for the parser and the skimmer. Private to src/json. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool json_is_space(int c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline bool json_pass_char(const char **at, const char *end, char expected)
{
    bool found = *at < end && **at == expected;
    *at += found;
    return found;
}

static inline bool json_pass_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

/* Returns the problem, or NULL. */
static inline const char *json_pass_number(const char **at, const char *end)
{
    json_pass_char(at, end, '-');
    if (!json_pass_char(at, end, '0') && !json_pass_digits(at, end))
        return *at < end ? "expected a value" : "the text ends where a value should be";
    if (json_pass_char(at, end, '.') && !json_pass_digits(at, end))
        return "expected a digit after the decimal point";
    if (!json_pass_char(at, end, 'e') && !json_pass_char(at, end, 'E'))
        return NULL;
    if (!json_pass_char(at, end, '+'))
        json_pass_char(at, end, '-');
    return json_pass_digits(at, end) ? NULL : "expected a digit in the exponent";
}

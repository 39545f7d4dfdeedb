/* How text is spelt inside a JSON string. Private to src/json. */
#pragma once

#include "base/str.h"

#include <endian.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* How many leading bytes are printable ASCII other than a quote or a backslash. */
static inline size_t escape_plain_run(const char *from, const char *end)
{
    const char *at = from;
    /*
     * Eight bytes at a time: a subtraction borrows, and so sets a byte's top bit, where the byte is special.
     */
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t special = (word | (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                            ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1))) &
                           EACH_BYTE(0x80);
        if (special)
            return (size_t)(at - from) + (size_t)__builtin_ctzll(special) / 8;
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return (size_t)(at - from);
}

/* The length of `text` once escaped, without the quotes. */
size_t escape_size(struct str text);

/* Writes escape_size(text) bytes and returns their end. */
char *escape_write(char *out, struct str text);

/* How text is spelt inside a JSON string. Private to src/json. */
#pragma once

#include "base/buf.h"

#include <endian.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { ESCAPE_BLOCK = 32 };

/* What each short escape that escape_write uses stands for, by its letter; otherwise 0. */
extern const char escape_meanings[256];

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

/* Writes escape_size(text) bytes and returns their end. It may scribble up to ESCAPE_BLOCK bytes ahead, but
 * never past the returned end. */
char *escape_write(char *out, struct str text);

/* Appends a string's contents to `text` while they are printable ASCII or such escapes. Returns where it
 * stops. */
const char *escape_read(struct buf *text, const char *at, const char *end);

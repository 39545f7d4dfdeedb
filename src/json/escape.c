#include "json/escape.h"

#include "base/utf8.h"

enum { SURROGATE_LEAD = 0xed };

/* For each byte, the letter after its backslash; 'u' if it needs the long form; 0 if it stands for itself. */
static const char escapes[256] = {'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'b',         't',          'n', 'u',
                                  'f', 'r', 'u', 'u', 'u', 'u', 'u', 'u', 'u',         'u',          'u', 'u',
                                  'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', ['"'] = '"', ['\\'] = '\\'};

const char escape_meanings[256] = {
    ['"'] = '"', ['\\'] = '\\', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};

static bool at_lone_surrogate(const char *at, const char *end)
{
    return (unsigned char)at[0] == SURROGATE_LEAD && end - at >= 3 && (unsigned char)at[1] >= 0xa0;
}

/*
 * JSON inside a string has an escape every few bytes. So long texts are taken a block at a time, and each run
 * between escapes is copied as a whole block, whose excess the next run overwrites.
 */
typedef unsigned char half_block __attribute__((vector_size(ESCAPE_BLOCK / 2)));

/* Returns a bit for each quote, backslash and control character, and each byte from `low` to `high`. */
static inline uint32_t find_special(const char *block, unsigned char low, unsigned char high)
{
    uint32_t bits = 0;
    for (size_t half = 0; half < 2; half++) {
        half_block bytes;
        uint64_t words[2];
        memcpy(&bytes, block + half * sizeof bytes, sizeof bytes);
        bytes = (half_block)((bytes == '"') | (bytes == '\\') | (bytes < ' ') |
                             ((bytes >= low) & (bytes <= high)));
        memcpy(words, &bytes, sizeof words);
        for (size_t i = 0; i < 2; i++) /* the product gathers the top bits of eight bytes */
            bits |= (uint32_t)((le64toh(words[i]) & EACH_BYTE(0x80)) * UINT64_C(0x0002040810204081) >> 56)
                    << (16 * half + 8 * i);
    }
    return bits;
}

static size_t added_size(const char *at, const char *end)
{
    char letter = escapes[(unsigned char)*at];
    return letter == 'u' ? 5 : letter ? 1 : at_lone_surrogate(at, end) ? 3 : 0;
}

size_t escape_size(struct str text)
{
    size_t size = text.len;
    const char *at = text.data, *end = text.data + text.len;
    for (; end - at >= ESCAPE_BLOCK; at += ESCAPE_BLOCK) {
        for (uint32_t bits = find_special(at, SURROGATE_LEAD, SURROGATE_LEAD); bits; bits &= bits - 1)
            size += added_size(at + __builtin_ctz(bits), end);
    }
    for (; (at += escape_plain_run(at, end)) < end; at++)
        size += added_size(at, end);
    return size;
}

/* Writes one byte, or the three of a lone surrogate. */
static inline char *write_character(char *out, const char **at, const char *end)
{
    char letter = escapes[(unsigned char)**at];
    if (!letter && !at_lone_surrogate(*at, end)) {
        *out++ = *(*at)++;
        return out;
    }
    *out++ = '\\';
    if (letter && letter != 'u') {
        *out++ = letter;
        ++*at;
        return out;
    }
    struct str rest = {*at, letter ? 1 : 3};
    uint32_t code_unit = utf8_take(&rest);
    *at = rest.data;
    *out++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[code_unit >> shift & 15];
    return out;
}

static inline char *copy_run(char *out, const char *from, const char *to)
{
    return (char *)memcpy(out, from, ESCAPE_BLOCK) + (to - from);
}

char *escape_write(char *out, struct str text)
{
    const char *at = text.data, *end = text.data + text.len;
    while (end - at >= (ptrdiff_t)2 * ESCAPE_BLOCK) {
        const char *block = at;
        for (uint32_t bits = find_special(at, SURROGATE_LEAD, SURROGATE_LEAD); bits; bits &= bits - 1) {
            const char *special = block + __builtin_ctz(bits);
            out = copy_run(out, at, special);
            at = special;
            out = write_character(out, &at, end);
        }
        if (at < block + ESCAPE_BLOCK) {
            out = copy_run(out, at, block + ESCAPE_BLOCK);
            at = block + ESCAPE_BLOCK;
        }
    }
    while (at < end)
        out = write_character(out, &at, end);
    return out;
}

/* Returns where it stopped: at or past the block's end, or at the first byte that it cannot take. */
static const char *read_block(struct buf *text, const char *block)
{
    const char *at = block, *stop = block + ESCAPE_BLOCK;
    char *start = buf_reserve(text, (size_t)2 * ESCAPE_BLOCK), *out = start;
    for (uint32_t bits = find_special(block, 0x80, 0xff); bits; bits &= bits - 1) {
        const char *special = block + __builtin_ctz(bits);
        char meaning = escape_meanings[(unsigned char)special[1]];
        if (*special != '\\' || !meaning) {
            stop = special;
            break;
        }
        out = copy_run(out, at, special);
        *out++ = meaning;
        at = special + 2;
        bits &= ~((bits & -bits) << 1); /* the letter may be a quote or a backslash itself */
    }
    if (at < stop) {
        out = copy_run(out, at, stop);
        at = stop;
    }
    text->len += (size_t)(out - start);
    return at;
}

const char *escape_read(struct buf *text, const char *at, const char *end)
{
    while (end - at >= (ptrdiff_t)2 * ESCAPE_BLOCK && !(*at & 0x80)) {
        const char *block = at;
        if ((at = read_block(text, block)) < block + ESCAPE_BLOCK)
            return at;
    }
    for (;; at += 2) {
        struct str run = {at, escape_plain_run(at, end)};
        buf_add(text, run);
        at += run.len;
        if (end - at < 2 || *at != '\\' || !escape_meanings[(unsigned char)at[1]])
            return at;
        buf_add_char(text, escape_meanings[(unsigned char)at[1]]);
    }
}

/*
 * Encodes and decodes the parts of a record. One function describes a layout for both directions, so writer
 * and reader cannot drift apart. A reader remembers a failure and then yields zeros.
 */
#pragma once

#include "json/shared.h"

struct codec {
    struct buf *out;           /* NULL when reading */
    struct json_sharer sharer; /* a reader uses only its `external` */

    struct str in;
    struct array_builder numbered;
    bool failed;
};

/* Codes a number as LEB128. */
void code_u32(struct codec *codec, uint32_t *number);

/* Codes a signed number as zigzag, then LEB128. */
void code_i64(struct codec *codec, int64_t *number);

/* Codes an enum, a count or flags, and returns what was read or written. It must be below `bound`. */
uint32_t code_below(struct codec *codec, size_t number, size_t bound);

/* Codes shared JSON and a zero byte, or the zero byte alone for NULL. Reading replaces what `value` held. */
void code_value(struct codec *codec, struct value **value);

/* Codes JSON text as it was sent, and the value that it parses to. Later values may refer to either. */
void code_source(struct codec *codec, struct value **text, struct value **parsed);

void codec_free(struct codec *codec);

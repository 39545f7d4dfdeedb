/* JSON text to values and back. */
#pragma once

#include "base/buf.h"
#include "json/value.h"

enum { JSON_DEPTH_MAX = 1000 };

struct json_error {
    const char *problem; /* a constant, such as "expected ',' or '}'" */
    size_t offset;
    size_t line, column; /* from 1 */
};

/* Strict RFC 8259 in UTF-8, nested at most JSON_DEPTH_MAX deep. NULL on failure. `error` may be NULL. */
struct value *json_parse(struct str text, struct json_error *error);

/*
 * As json_parse, for a payload. The arrays and objects directly inside it are only checked, and are parsed
 * when their parts are first read. So not even readers may share the value between threads.
 */
struct value *json_parse_lazily(struct str text, struct json_error *error);

/* A key that an object's text held more than once. The list owns both references. */
struct json_repeat {
    struct value *object, *key;
};
struct json_repeats {
    VECTOR(struct json_repeat) list;
};

/* As json_parse, and adds to `repeats` whether or not it succeeds. */
struct value *json_parse_noting_repeats(struct str text, struct json_error *error,
                                        struct json_repeats *repeats);
void json_repeats_free(struct json_repeats *repeats);

/* Compact text, `value->size` bytes of it. */
void json_write(struct buf *out, const struct value *value);

/* A string's own text, and any other value's compact JSON. */
void json_write_unquoted(struct buf *out, const struct value *value);

/* Indented by two spaces a level, with no final newline. */
void json_write_pretty(struct buf *out, const struct value *value);

/* `text` in quotes, escaped. */
void json_write_string(struct buf *out, struct str text);
size_t json_string_size(struct str text);

/* The compact text inside a JSON string, which is how the API carries payloads. */
void json_write_as_string(struct buf *out, const struct value *value);

/* The compact text as a string value. */
struct value *json_text(const struct value *value);

/* As json_text, but a string stays as it is. */
static inline struct value *json_text_unquoted(const struct value *value)
{
    return value_is(value, VALUE_STRING) ? value_retain(value) : json_text(value);
}

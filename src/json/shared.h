/*
 * Shared JSON: a series of texts in which a value that occurs again is written as "#<n>".
 *
 * Successive states mostly pass on what they were given, so this stores a payload once however many events
 * show it. Every array, object and long string that is written out in full takes the next number, from 0,
 * when it ends; keys take none. Writer and reader count alike, so the numbers themselves are not stored.
 *
 * A large value may also be kept outside the series, and be written as "@<id>". It then takes one number.
 */
#pragma once

#include "json/json.h"

enum { JSON_NUMBERED_STRING_MIN = 32 };

static inline bool json_is_numbered(const struct value *value)
{
    return value->kind >= VALUE_ARRAY ||
           (value->kind == VALUE_STRING && value->count >= JSON_NUMBERED_STRING_MIN);
}

/* Where values are kept outside a series. */
struct json_external {
    size_t large_bytes; /* the least size of a large value */

    /* Hears of a large value that has been written in full, and mostly without references. */
    void (*note_written)(struct json_external *external, const struct value *value);
    int64_t (*find_id)(struct json_external *external, const struct value *value); /* 0 if it has none */
    struct value *(*read)(struct json_external *external, int64_t id);             /* NULL if that fails */
};

/* The writer's state. Zeroed is ready. Values are known by address, so all that were written must outlive
 * it. */
struct json_sharer {
    struct json_share *table;
    size_t capacity, used;
    uint32_t next_number;
    struct json_external *external; /* may be NULL */
};

void json_write_shared(struct buf *out, const struct value *value, struct json_sharer *sharer);

/* Numbers `value` and all inside it, for a value that the reader gets in some other way. */
void json_sharer_note(struct json_sharer *sharer, const struct value *value);
void json_sharer_free(struct json_sharer *sharer);

/* The reader's side. `numbered` starts zeroed and is discarded at the end. NULL if the text is malformed. */
struct value *json_parse_shared(struct str *text, struct array_builder *numbered,
                                struct json_external *external);

/* The counterpart of json_sharer_note. */
void json_numbered_note(struct array_builder *numbered, const struct value *value);

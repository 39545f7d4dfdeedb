/*
 * JSON values: immutable and reference counted, so a state's output shares all that it keeps of its input.
 *
 * Ownership: a function that returns `struct value *` gives the caller a reference to release, and one that
 * returns `const struct value *` lends. A `struct value *` parameter is taken over; a const one is borrowed.
 * NULL means "absent" and is not JSON's null. Readers accept it, and a value of the wrong kind, so look-ups
 * can be chained. Counts are not atomic: a value stays on the thread that made it.
 */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "base/str.h"

enum value_kind { VALUE_NULL, VALUE_BOOLEAN, VALUE_NUMBER, VALUE_STRING, VALUE_ARRAY, VALUE_OBJECT };

/* What an array or an object holds. A lazy one (json_parse_lazily) gets its parts when they are first read.
 */
enum value_form { HOLDS_PARTS, HOLDS_TEXT, HOLDS_TEXT_AND_PARTS };

/* The contents follow the header: text; a double and its text; items; or members and an index of them. */
struct value {
    uint32_t references; /* 0 for the constants, which are never freed */
    uint8_t kind, form;
    uint16_t depth; /* levels of arrays and objects; stops at UINT16_MAX */
    uint32_t size;  /* bytes of its compact JSON text; stops at UINT32_MAX. Check it before writing */
    uint32_t count; /* items, members, or bytes of text */
};

struct member {
    struct value *key;
    struct value *value;
};

void value_destroy(struct value *value);

static inline struct value *value_retain(const struct value *value)
{
    struct value *shared = (struct value *)value;
    if (shared && shared->references)
        shared->references++;
    return shared;
}

static inline void value_release(struct value *value)
{
    if (value && value->references && --value->references == 0)
        value_destroy(value);
}

/* Releases what `slot` holds and puts `value` there. */
static inline void value_replace(struct value **slot, struct value *value)
{
    value_release(*slot);
    *slot = value;
}

/* Hands the reference to the arena, and lends it back for as long as the arena lives. */
const struct value *value_keep(struct arena *arena, struct value *value);

/* Making values. */

struct value *value_null(void);
struct value *value_boolean(bool truth);
struct value *value_flag(bool is_set); /* true, or NULL so that an object leaves the member out */
struct value *value_integer(int64_t number);
struct value *value_number(double finite);

/* `text` is a JSON number, and is written back as it stands, however long. */
struct value *value_number_text(struct str text);

/* `text` is valid in the sense of base/utf8.h. */
struct value *value_string(struct str text);

/* The buffer's contents as a string. Frees the buffer. */
struct value *value_take_text(struct buf *text);

/* For bytes from outside: what is not UTF-8 becomes U+FFFD. So does value_printf. */
struct value *value_string_repaired(struct str bytes);
struct value *value_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These two functions take over the references in the list, but not the list. A repeated key keeps its last
 * value. */
struct value *value_array(struct value *const *items, size_t count);
struct value *value_object(const struct member *members, size_t count);

/* A copy of `object` with one member set, or without it if `member` is NULL. `object` may be NULL. */
struct value *value_with(const struct value *object, const struct value *key, struct value *member);
struct value *value_with_field(const struct value *object, const char *key, struct value *member);

/* A copy of `array`, which may be NULL, with one more item. */
struct value *value_appended(const struct value *array, struct value *item);

/* The members of two objects, either of which may be NULL. The second wins. */
struct value *value_merged(const struct value *first, const struct value *second);

/* Shares nothing with the original, so it can be handed to another thread. */
struct value *value_copy(const struct value *value);

/* Builders start zeroed. Finishing or discarding one leaves it empty. Adding NULL adds nothing. */
struct array_builder {
    VECTOR(struct value *) list;
};
void array_add(struct array_builder *builder, struct value *item);
struct value *array_finish(struct array_builder *builder);
void array_discard(struct array_builder *builder);

struct object_builder {
    VECTOR(struct member) list;
};
void object_add(struct object_builder *builder, const struct value *key, struct value *member);
void object_add_field(struct object_builder *builder, const char *key, struct value *member);
void object_add_named(struct object_builder *builder, struct str bytes,
                      struct value *member); /* takes any bytes */
struct value *object_finish(struct object_builder *builder);
void object_discard(struct object_builder *builder);

/* An object in one expression: OBJECT({"name", value_string(name)}, {"count", value_integer(2)}). */
struct field {
    const char *key;
    struct value *value;
};
struct value *value_of_fields(const struct field *fields, size_t count);
#define OBJECT(...)                                      \
    value_of_fields((const struct field[]){__VA_ARGS__}, \
                    sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field))

/* Reading values. */

static inline bool value_is(const struct value *value, enum value_kind kind)
{
    return value && value->kind == kind;
}

static inline bool value_is_true(const struct value *value)
{
    return value_is(value, VALUE_BOOLEAN) && value->count;
}

/* A string's text, which has a NUL after it. Empty for anything else. */
static inline struct str value_str(const struct value *value)
{
    return value_is(value, VALUE_STRING) ? (struct str){(const char *)(value + 1), value->count} : STR("");
}

/* 0 for anything but a number. Infinite if the number is too large for a double. */
static inline double value_double(const struct value *value)
{
    return value_is(value, VALUE_NUMBER) ? *(const double *)(const void *)(value + 1) : 0;
}

/* A number as it is written. */
static inline struct str value_digits(const struct value *number)
{
    return (struct str){(const char *)(number + 1) + sizeof(double), number->count};
}

/* False unless the value is a whole number that fits. 2.0 is whole. */
bool value_to_integer(const struct value *value, int64_t *number);
int64_t value_integer_or(const struct value *value, int64_t otherwise);

/* Items of an array or members of an object; 0 for anything else. */
static inline size_t value_count(const struct value *value)
{
    return value && value->kind >= VALUE_ARRAY ? value->count : 0;
}

void value_parse_parts(const struct value *container);

static inline const void *value_parts(const struct value *container)
{
    if (__builtin_expect(container->form == HOLDS_TEXT, false))
        value_parse_parts(container);
    return container + 1;
}

static inline struct value *const *value_items(const struct value *array)
{
    return value_parts(array);
}

/* In the order in which they were written. */
static inline const struct member *value_members(const struct value *object)
{
    return value_parts(object);
}

static inline const struct value *value_at(const struct value *array, size_t index)
{
    return value_is(array, VALUE_ARRAY) && index < array->count ? value_items(array)[index] : NULL;
}

/* An array's item or the value of an object's member. `index` is below the count. */
static inline const struct value *value_part(const struct value *container, size_t index)
{
    return container->kind == VALUE_ARRAY ? value_items(container)[index]
                                          : value_members(container)[index].value;
}

/* Takes constant time, however large the object. */
const struct value *value_get(const struct value *object, struct str key);

/* The key's position in value_members, or -1. Also takes constant time. */
ptrdiff_t value_find_member(const struct value *object, struct str key);

static inline const struct value *value_field(const struct value *object, const char *key)
{
    return value_get(object, str_of(key));
}

/* These two functions give "" and 0 for a member that is absent or of another kind. */
static inline struct str value_field_str(const struct value *object, const char *key)
{
    return value_str(value_field(object, key));
}
static inline int64_t value_field_integer(const struct value *object, const char *key)
{
    return value_integer_or(value_field(object, key), 0);
}

/* Whether every key of `other`, which may be NULL, is also a key of `object`. */
bool value_has_keys_of(const struct value *object, const struct value *other);

/* Deep equality: 1 equals 1.0, and the order of members does not matter. Equal values hash alike. */
bool value_equal(const struct value *a, const struct value *b);
uint64_t value_hash(const struct value *value);

/* "null", "boolean", "number", "string", "array" or "object". */
const char *value_kind_name(const struct value *value);

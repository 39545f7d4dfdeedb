/* The input is JSON, or a series of shared JSON texts with a byte between them. */
#include "fuzz.h"
#include "json/shared.h"

static void ensure_parses_to(struct str text, const struct value *value)
{
    struct value *parsed = json_parse(text, NULL);
    ENSURE(parsed && value_equal(parsed, value) && parsed->size == value->size);
    value_release(parsed);
}

static void check_other_writers(const struct value *value)
{
    enum { PRETTY_DEPTH_MAX = 20 }; /* indentation grows with the square */
    struct buf text = {0};
    if (value->depth < PRETTY_DEPTH_MAX) {
        json_write_pretty(&text, value);
        ensure_parses_to(buf_str(&text), value);
    }
    text.len = 0;
    json_write_as_string(&text, value);
    struct value *compact = json_text(value), *copy = value_copy(value);
    ensure_parses_to(buf_str(&text), compact);
    ENSURE(value_equal(copy, value));
    value_release(copy);
    value_release(compact);
    buf_free(&text);
}

static bool check_plain(struct str text)
{
    struct json_error error;
    struct json_repeats repeats = {0};
    struct value *value = json_parse_noting_repeats(text, &error, &repeats);
    for (size_t i = 0; i < repeats.list.count; i++) {
        struct json_repeat repeat = repeats.list.items[i];
        ENSURE(value_get(repeat.object, value_str(repeat.key)));
        value_release(repeat.object);
        value_release(repeat.key);
    }
    free(repeats.list.items);
    if (!value) {
        ENSURE(error.problem && error.offset <= text.len && error.line && error.column);
        return false;
    }
    ensure_sound(value);
    check_other_writers(value);
    value_release(value);
    return true;
}

static void check_sharing(const struct value *series)
{
    struct json_sharer sharer = {0};
    struct array_builder numbered = {0};
    struct buf text = {0};
    for (size_t i = 0; i < value_count(series); i++) {
        text.len = 0;
        json_write_shared(&text, value_part(series, i), &sharer);
        struct value *again = json_parse_shared(&(struct str){text.data, text.len}, &numbered, NULL);
        ENSURE(again && value_equal(again, value_part(series, i)) &&
               numbered.list.count == sharer.next_number);
        value_release(again);
    }
    buf_free(&text);
    array_discard(&numbered);
    json_sharer_free(&sharer);
}

static bool check_shared(struct str text)
{
    enum { COMPARED_SIZE_MAX = 100000 };
    struct array_builder numbered = {0}, values = {0};
    for (struct value *value; (value = json_parse_shared(&text, &numbered, NULL));) {
        array_add(&values, value);
        text = str_slice(text, text.len > 0, text.len);
    }
    array_discard(&numbered);
    struct value *series = array_finish(&values);
    if (series->size < COMPARED_SIZE_MAX)
        check_sharing(series);
    value_release(series);
    return !text.len;
}

static void check_lazy(struct str text, bool is_json)
{
    struct value *lazy = json_parse_lazily(text, NULL);
    ENSURE(is_json == (lazy != NULL));
    if (!lazy)
        return;
    struct value *parsed = json_parse(text, NULL), *written = json_text(parsed),
                 *lazily_written = json_text(lazy);
    ENSURE(value_equal(written, lazily_written) && lazy->depth == parsed->depth);
    check_sharing(lazy);
    ENSURE(value_equal(lazy, parsed));
    value_release(value_array((struct value *[]){lazy, parsed, written, lazily_written}, 4));
}

bool fuzz_one(struct str input)
{
    bool is_plain = check_plain(input);
    check_lazy(input, is_plain);
    return check_shared(input) || is_plain;
}

/*
 * A recursive-descent parser. Parts wait on two stacks until their container ends and can be sized exactly.
 */
#include "base/encoding.h"
#include "base/utf8.h"
#include "json/escape.h"
#include "json/layout.h"
#include "json/shared.h"
#include "json/skim.h"
#include "json/tokens.h"

enum {
    RECENT_KEYS = 32,
    /* A stored frame or event wraps payloads that were themselves within the limit. */
    SHARED_DEPTH_MAX = 4 * JSON_DEPTH_MAX,
};

struct json_parser {
    const char *at, *end;
    const char *problem;
    int depth_left;
    struct array_builder items;
    struct object_builder members;
    struct buf unescaped;
    struct value *recent_keys[RECENT_KEYS]; /* rows of a table repeat their keys */
    struct array_builder *numbered;         /* only for shared JSON */
    struct json_external *external;         /* likewise */
    struct json_repeats *repeats;           /* only if asked for */
    struct skimmed *skimmed;                /* only for a lazy parse */
};

static struct value *fail(struct json_parser *parser, const char *problem)
{
    parser->problem = problem;
    return NULL;
}

static int peek(const struct json_parser *parser)
{
    return parser->at < parser->end ? (unsigned char)*parser->at : -1;
}

static bool take(struct json_parser *parser, char expected)
{
    return json_pass_char(&parser->at, parser->end, expected);
}

static int skip_space(struct json_parser *parser)
{
    int c;
    while (json_is_space(c = peek(parser)))
        parser->at++;
    return c;
}

static struct value *parse_number(struct json_parser *parser)
{
    const char *start = parser->at, *problem = json_pass_number(&parser->at, parser->end);
    return problem ? fail(parser, problem)
                   : value_number_text((struct str){start, (size_t)(parser->at - start)});
}

static struct value *parse_word(struct json_parser *parser, struct str word, struct value *constant)
{
    if (!str_starts_with((struct str){parser->at, (size_t)(parser->end - parser->at)}, word))
        return fail(parser, "expected a value");
    parser->at += word.len;
    return constant;
}

/* Takes "\/" or "\u", which json_write may spell otherwise. */
static bool take_other_escape(struct json_parser *parser)
{
    struct str rest = {parser->at, (size_t)(parser->end - parser->at)};
    uint32_t code_point = '/';
    if (!str_drop_prefix(&rest, STR("\\/")) && !unicode_escape_take(&rest, &code_point))
        return false;
    parser->at = rest.data;
    utf8_add(&parser->unescaped, code_point);
    return true;
}

static struct value *parse_escaped_string(struct json_parser *parser, const char *start)
{
    struct buf *text = &parser->unescaped;
    bool is_as_written = true; /* by json_write, so that its size is known */
    text->len = 0;
    for (parser->at = start;;) {
        parser->at = escape_read(text, parser->at, parser->end);
        int c = peek(parser);
        if (take(parser, '"'))
            return is_as_written ? value_string_sized(buf_str(text), (size_t)(parser->at - 1 - start))
                                 : value_string(buf_str(text));
        if (c < ' ')
            return fail(parser,
                        c < 0 ? "the text ends inside a string" : "a control character must be escaped");
        if (c == '\\') {
            if (!take_other_escape(parser))
                return fail(parser, "unknown escape in a string");
            is_as_written = false;
            continue;
        }
        size_t length = utf8_valid_length((struct str){parser->at, (size_t)(parser->end - parser->at)});
        if (!length)
            return fail(parser, "the text is not UTF-8");
        buf_add(text, (struct str){parser->at, length});
        parser->at += length;
    }
}

static struct value *parse_string(struct json_parser *parser, bool is_key)
{
    const char *start = ++parser->at;
    struct str text = {start, escape_plain_run(start, parser->end)};
    parser->at += text.len;
    if (!take(parser, '"'))
        return parse_escaped_string(parser, start);
    if (!is_key || !text.len)
        return value_string_sized(text, text.len);

    size_t slot = (text.len + (size_t)start[0] * 7 + (size_t)start[text.len - 1] * 3) % RECENT_KEYS;
    struct value **recent = &parser->recent_keys[slot];
    if (!str_equal(value_str(*recent), text))
        value_replace(recent, value_string_sized(text, text.len));
    return value_retain(*recent);
}

static struct value *parse_value(struct json_parser *parser);

static struct value *parse_array(struct json_parser *parser)
{
    size_t first = parser->items.list.count;
    if (skip_space(parser) != ']') {
        do {
            struct value *item = parse_value(parser);
            if (!item)
                return NULL;
            *VECTOR_PUSH(&parser->items.list) = item;
            skip_space(parser);
        } while (take(parser, ','));
    }
    if (!take(parser, ']'))
        return fail(parser, "expected ',' or ']'");
    size_t count = parser->items.list.count - first;
    parser->items.list.count = first;
    return value_array(count ? parser->items.list.items + first : NULL, count);
}

static bool parse_member(struct json_parser *parser)
{
    struct value *key = skip_space(parser) == '"' ? parse_string(parser, true)
                                                  : fail(parser, "expected a key in double quotes");
    if (!key)
        return false;
    skip_space(parser);
    struct value *value = take(parser, ':') ? parse_value(parser) : fail(parser, "expected ':'");
    if (!value) {
        value_release(key);
        return false;
    }
    *VECTOR_PUSH(&parser->members.list) = (struct member){key, value};
    return true;
}

static struct value *object_noting_repeats(struct json_repeats *repeats, const struct member *members,
                                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        value_retain(members[i].key);
    struct value *object = value_object(members, count);
    /* The object has the first use of each key, in order. */
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (kept < object->count && value_members(object)[kept].key == members[i].key) {
            kept++;
            value_release(members[i].key);
        } else {
            *VECTOR_PUSH(&repeats->list) = (struct json_repeat){value_retain(object), members[i].key};
        }
    }
    return object;
}

static struct value *parse_object(struct json_parser *parser)
{
    size_t first = parser->members.list.count;
    if (skip_space(parser) != '}') {
        do {
            if (!parse_member(parser))
                return NULL;
            skip_space(parser);
        } while (take(parser, ','));
    }
    if (!take(parser, '}'))
        return fail(parser, "expected ',' or '}'");
    size_t count = parser->members.list.count - first;
    parser->members.list.count = first;
    const struct member *members = count ? parser->members.list.items + first : NULL;
    return parser->repeats ? object_noting_repeats(parser->repeats, members, count)
                           : value_object(members, count);
}

static struct value *parse_container(struct json_parser *parser)
{
    struct str rest = {parser->at, (size_t)(parser->end - parser->at)};
    struct skimmed *skimmed = parser->depth_left == JSON_DEPTH_MAX - 1 ? parser->skimmed : NULL;
    if (skimmed && json_skim(&rest, parser->depth_left, skimmed)) {
        parser->at = rest.data;
        return value_lazy(skimmed->text, skimmed->count, skimmed->depth, skimmed->numbered);
    }
    if (parser->depth_left == 0)
        return fail(parser, "nested more than 1000 levels deep");
    parser->depth_left--;
    struct value *container = *parser->at++ == '[' ? parse_array(parser) : parse_object(parser);
    parser->depth_left++;
    return container;
}

static struct value *parse_in_full(struct json_parser *parser, int first)
{
    switch (first) {
    case '"':
        return parse_string(parser, false);
    case '[':
    case '{':
        return parse_container(parser);
    case 't':
        return parse_word(parser, STR("true"), value_boolean(true));
    case 'f':
        return parse_word(parser, STR("false"), value_boolean(false));
    case 'n':
        return parse_word(parser, STR("null"), value_null());
    default:
        return parse_number(parser);
    }
}

static struct value *parse_reference(struct json_parser *parser)
{
    bool is_external = *parser->at == '@';
    const char *start = ++parser->at;
    int64_t number;
    if (!json_pass_digits(&parser->at, parser->end) ||
        !str_to_integer((struct str){start, (size_t)(parser->at - start)}, &number) ||
        (is_external ? !parser->external : (size_t)number >= parser->numbered->list.count))
        return fail(parser, "unknown reference");
    return is_external ? parser->external->read(parser->external, number)
                       : value_retain(parser->numbered->list.items[number]);
}

static struct value *parse_value(struct json_parser *parser)
{
    int first = skip_space(parser);
    if (first == '#' && parser->numbered)
        return parse_reference(parser);
    struct value *value =
        first == '@' && parser->numbered ? parse_reference(parser) : parse_in_full(parser, first);
    if (parser->numbered && value && json_is_numbered(value))
        array_add(parser->numbered, value_retain(value));
    return value;
}

static void parser_free(struct json_parser *parser)
{
    array_discard(&parser->items);
    object_discard(&parser->members);
    buf_free(&parser->unescaped);
    for (size_t i = 0; i < RECENT_KEYS; i++)
        value_release(parser->recent_keys[i]);
}

static struct json_error locate(struct str text, size_t offset, const char *problem)
{
    struct json_error error = {problem, offset, 1, 1};
    struct str line, rest = str_slice(text, 0, offset);
    while (str_cut(rest, '\n', &line, &rest))
        error.line++;
    error.column += utf8_count(line);
    return error;
}

static struct value *parse_text(struct json_parser *parser, struct str text, struct json_error *error)
{
    if (!text.len)
        text = STR("");
    parser->at = text.data;
    parser->end = text.data + text.len;
    parser->depth_left = JSON_DEPTH_MAX;
    struct value *value = parse_value(parser);
    if (value && skip_space(parser) >= 0)
        value_replace(&value, fail(parser, "unexpected text after the value"));
    if (!value && error)
        *error = locate(text, (size_t)(parser->at - text.data), parser->problem);
    parser_free(parser);
    return value;
}

struct value *json_parse(struct str text, struct json_error *error)
{
    return parse_text(&(struct json_parser){0}, text, error);
}

struct value *json_parse_lazily(struct str text, struct json_error *error)
{
    struct skimmed skimmed = {0};
    struct value *value = parse_text(&(struct json_parser){.skimmed = &skimmed}, text, error);
    buf_free(&skimmed.compacted);
    return value;
}

struct value *json_parse_noting_repeats(struct str text, struct json_error *error,
                                        struct json_repeats *repeats)
{
    return parse_text(&(struct json_parser){.repeats = repeats}, text, error);
}

struct value *json_parse_shared(struct str *text, struct array_builder *numbered,
                                struct json_external *external)
{
    struct json_parser parser = {.at = text->data,
                                 .end = text->data + text->len,
                                 .depth_left = SHARED_DEPTH_MAX,
                                 .numbered = numbered,
                                 .external = external};
    struct value *value = parse_value(&parser);
    *text = (struct str){parser.at, (size_t)(parser.end - parser.at)};
    parser_free(&parser);
    return value;
}

void json_repeats_free(struct json_repeats *repeats)
{
    for (size_t i = 0; i < repeats->list.count; i++) {
        value_release(repeats->list.items[i].object);
        value_release(repeats->list.items[i].key);
    }
    free(repeats->list.items);
}

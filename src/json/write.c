/* Values know the size of their text, so writing reserves it once and then checks nothing. */
#include "json/escape.h"
#include "json/json.h"
#include "json/layout.h"

static char *write_text(char *out, struct str text)
{
    return (char *)memcpy(out, text.data, text.len) + text.len;
}

static char *write_string(char *out, struct str text, size_t escaped_size)
{
    *out++ = '"';
    out = escaped_size == text.len ? write_text(out, text) : escape_write(out, text);
    *out++ = '"';
    return out;
}

static char *write_value(char *out, const struct value *value)
{
    switch (value->kind) {
    case VALUE_NULL:
        return write_text(out, STR("null"));
    case VALUE_BOOLEAN:
        return write_text(out, value_is_true(value) ? STR("true") : STR("false"));
    case VALUE_NUMBER:
        return write_text(out, value_digits(value));
    case VALUE_STRING:
        return write_string(out, value_str(value), value->size - 2);
    default:
        break;
    }
    if (value->form != HOLDS_PARTS)
        return write_text(out, value_lazy_text(value));
    bool is_object = value->kind == VALUE_OBJECT;
    *out++ = is_object ? '{' : '[';
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            *out++ = ',';
        if (is_object) {
            const struct value *key = value_members(value)[i].key;
            out = write_string(out, value_str(key), key->size - 2);
            *out++ = ':';
        }
        out = write_value(out, is_object ? value_members(value)[i].value : value_items(value)[i]);
    }
    *out++ = is_object ? '}' : ']';
    return out;
}

void json_write(struct buf *out, const struct value *value)
{
    ENSURE(value->size < UINT32_MAX);
    char *start = buf_reserve(out, value->size);
    ENSURE(write_value(start, value) == start + value->size);
    out->len += value->size;
}

void json_write_string(struct buf *out, struct str text)
{
    if (!text.len)
        text = STR("");
    size_t size = escape_size(text);
    write_string(buf_reserve(out, size + 2), text, size);
    out->len += size + 2;
}

size_t json_string_size(struct str text)
{
    return (text.len ? escape_size(text) : 0) + 2;
}

void json_write_as_string(struct buf *out, const struct value *value)
{
    /* JSON text needs only its quotes and backslashes escaped, so it at most doubles. It is written at the
     * end of that room, and spread out from the start. */
    ENSURE(value->size < UINT32_MAX);
    size_t size = value->size, gap = size + 2 + ESCAPE_BLOCK;
    char *start = buf_reserve(out, gap + size), *to = start, *text = start + gap;
    write_value(text, value);
    *to++ = '"';
    to = escape_write(to, (struct str){text, size});
    *to++ = '"';
    out->len += (size_t)(to - start);
}

void json_write_unquoted(struct buf *out, const struct value *value)
{
    if (value_is(value, VALUE_STRING))
        buf_add(out, value_str(value));
    else
        json_write(out, value);
}

struct value *json_text(const struct value *value)
{
    struct buf text = {0};
    json_write(&text, value);
    return value_take_text(&text);
}

static void write_indented(struct buf *out, const struct value *value, int indent)
{
    if (!value_count(value)) {
        json_write(out, value);
        return;
    }
    bool is_object = value->kind == VALUE_OBJECT;
    buf_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        buf_printf(out, "%s\n%*s", i ? "," : "", indent + 2, "");
        if (is_object) {
            json_write(out, value_members(value)[i].key);
            buf_add(out, STR(": "));
        }
        write_indented(out, is_object ? value_members(value)[i].value : value_items(value)[i], indent + 2);
    }
    buf_printf(out, "\n%*s%c", indent, "", is_object ? '}' : ']');
}

void json_write_pretty(struct buf *out, const struct value *value)
{
    write_indented(out, value, 0);
}

/*
 * A lazy container has room for its parts, and after that room its text. Most of a payload is only passed on,
 * so it is never parsed, and writing it is a copy.
 */
#include "json/json.h"
#include "json/layout.h"

struct lazy_text {
    uint32_t numbered;
    char text[];
};

static struct lazy_text *text_of(const struct value *container)
{
    return (struct lazy_text *)(void *)((char *)(container + 1) +
                                        value_parts_size(container->kind, container->count));
}

struct value *value_lazy(struct str text, uint32_t count, uint16_t depth, uint32_t numbered)
{
    ENSURE(text.len < UINT32_MAX);
    enum value_kind kind = *text.data == '{' ? VALUE_OBJECT : VALUE_ARRAY;
    struct value *container =
        value_allocate(kind, count, value_parts_size(kind, count) + sizeof(struct lazy_text) + text.len);
    container->form = HOLDS_TEXT;
    container->depth = depth;
    container->size = (uint32_t)text.len;
    text_of(container)->numbered = numbered;
    memcpy(text_of(container)->text, text.data, text.len);
    return container;
}

struct str value_lazy_text(const struct value *container)
{
    return (struct str){text_of(container)->text, container->size};
}

uint32_t value_lazy_numbered(const struct value *container)
{
    return text_of(container)->numbered;
}

void value_parse_parts(const struct value *container)
{
    struct value *lazy = (struct value *)container, *parsed = json_parse(value_lazy_text(container), NULL);
    ENSURE(parsed && parsed->count == lazy->count);
    memcpy(lazy + 1, parsed + 1, value_parts_size(lazy->kind, lazy->count));
    lazy->form = HOLDS_TEXT_AND_PARTS;
    free(parsed);
}

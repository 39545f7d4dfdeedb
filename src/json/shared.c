#include "json/shared.h"

#include "json/layout.h"

struct json_share {
    const struct value *value;
    uint32_t number;
};

static struct json_share *find_share(const struct json_sharer *sharer, const struct value *value)
{
    size_t slot = (size_t)((uintptr_t)value * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; slot++) {
        struct json_share *share = &sharer->table[slot & (sharer->capacity - 1)];
        if (!share->value || share->value == value)
            return share;
    }
}

static void grow_table(struct json_sharer *sharer)
{
    struct json_sharer old = *sharer;
    sharer->capacity = old.capacity ? old.capacity * 4 : 64;
    sharer->table = mem_zeroed(sharer->capacity, sizeof *sharer->table);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.table[i].value)
            *find_share(sharer, old.table[i].value) = old.table[i];
    }
    free(old.table);
}

/* A value with one reference can only come up again inside a parent that does. */
static bool may_recur(const struct value *value)
{
    return value->references > 1 && json_is_numbered(value);
}

static void take_number(struct json_sharer *sharer, const struct value *value)
{
    if (may_recur(value)) {
        if (sharer->used * 2 >= sharer->capacity)
            grow_table(sharer);
        *find_share(sharer, value) = (struct json_share){value, sharer->next_number};
        sharer->used++;
    }
    sharer->next_number += json_is_numbered(value);
}

static void write_in_full(struct buf *out, const struct value *value, struct json_sharer *sharer)
{
    if (value->kind < VALUE_ARRAY || value->form != HOLDS_PARTS) {
        json_write(out, value);
        json_sharer_note(sharer, value);
        return;
    }
    bool is_object = value->kind == VALUE_OBJECT;
    buf_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            buf_add_char(out, ',');
        if (is_object) {
            json_write(out, value_members(value)[i].key);
            buf_add_char(out, ':');
        }
        json_write_shared(out, value_part(value, i), sharer);
    }
    buf_add_char(out, is_object ? '}' : ']');
    take_number(sharer, value);
}

void json_write_shared(struct buf *out, const struct value *value, struct json_sharer *sharer)
{
    const struct json_share *earlier = sharer->used && may_recur(value) ? find_share(sharer, value) : NULL;
    if (earlier && earlier->value) {
        buf_add_char(out, '#');
        buf_add_integer(out, earlier->number);
        return;
    }
    struct json_external *external =
        sharer->external && value->size >= sharer->external->large_bytes ? sharer->external : NULL;
    int64_t id = external ? external->find_id(external, value) : 0;
    if (id) {
        buf_add_char(out, '@');
        buf_add_integer(out, id);
        take_number(sharer, value);
        return;
    }
    size_t start = out->len;
    write_in_full(out, value, sharer);
    if (external && out->len - start >= value->size / 2)
        external->note_written(external, value);
}

void json_sharer_note(struct json_sharer *sharer, const struct value *value)
{
    if (value->form == HOLDS_TEXT)
        sharer->next_number += value_lazy_numbered(value) - 1;
    for (size_t i = 0; value->form != HOLDS_TEXT && i < value_count(value); i++)
        json_sharer_note(sharer, value_part(value, i));
    take_number(sharer, value);
}

void json_numbered_note(struct array_builder *numbered, const struct value *value)
{
    for (size_t i = 0; i < value_count(value); i++)
        json_numbered_note(numbered, value_part(value, i));
    if (json_is_numbered(value))
        array_add(numbered, value_retain(value));
}

void json_sharer_free(struct json_sharer *sharer)
{
    free(sharer->table);
    *sharer = (struct json_sharer){0};
}

/* Making arrays and objects, and finding members. */
#include "json/layout.h"

/* An object with more members than this has a hash table after them: each slot is a position from 1, or 0. */
enum { UNINDEXED_MAX = 16 };

struct measure {
    uint64_t size;
    uint32_t depth;
};

static void measure_add(struct measure *measure, const struct value *part)
{
    measure->size += part->size + UINT64_C(1); /* with the comma, colon or bracket after it */
    if (part->depth > measure->depth)
        measure->depth = part->depth;
}

static struct value *measured(struct value *container, struct measure measure)
{
    uint64_t size = container->count ? measure.size + 1 : 2;
    container->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    container->depth = measure.depth < UINT16_MAX ? (uint16_t)(measure.depth + 1) : UINT16_MAX;
    return container;
}

struct value *value_array(struct value *const *items, size_t count)
{
    struct value *array = value_allocate(VALUE_ARRAY, count, value_parts_size(VALUE_ARRAY, count));
    struct measure measure = {0};
    for (size_t i = 0; i < count; i++) {
        ((struct value **)value_items(array))[i] = items[i];
        measure_add(&measure, items[i]);
    }
    return measured(array, measure);
}

static size_t index_slots(size_t members)
{
    return members > UNINDEXED_MAX ? (size_t)4 << (63 - __builtin_clzll(members)) : 0;
}

size_t value_parts_size(enum value_kind kind, size_t count)
{
    return kind == VALUE_ARRAY ? count * sizeof(struct value *)
                               : count * sizeof(struct member) + index_slots(count) * sizeof(uint32_t);
}

static uint32_t *index_of(const struct value *object, size_t members)
{
    return (uint32_t *)(void *)(value_members(object) + members);
}

/* The slot that holds `key`, or the empty one where it belongs. */
static uint32_t *index_find(uint32_t *index, size_t slots, const struct member *members, struct str key)
{
    size_t slot = str_hash(key) & (slots - 1);
    while (index[slot] && !str_equal(value_str(members[index[slot] - 1].key), key))
        slot = (slot + 1) & (slots - 1);
    return &index[slot];
}

/* From 1, or 0 if absent. */
static uint32_t scan_for(const struct member *members, uint32_t count, struct str key)
{
    for (uint32_t i = 0; i < count; i++) {
        const char *text = (const char *)(members[i].key + 1);
        if (members[i].key->count == key.len &&
            (!key.len || (*text == *key.data && !memcmp(text, key.data, key.len))))
            return i + 1;
    }
    return 0;
}

struct value *value_object(const struct member *members, size_t count)
{
    size_t slots = index_slots(count);
    struct value *object = value_allocate(VALUE_OBJECT, count, value_parts_size(VALUE_OBJECT, count));
    struct member *kept = (struct member *)value_members(object);
    uint32_t *index = memset(index_of(object, count), 0, slots * sizeof(uint32_t));
    uint32_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        struct str key = value_str(members[i].key);
        uint32_t *slot = slots ? index_find(index, slots, kept, key) : NULL;
        uint32_t earlier = slot ? *slot : scan_for(kept, distinct, key);
        if (earlier) {
            value_release(members[i].key);
            value_replace(&kept[earlier - 1].value, members[i].value);
            continue;
        }
        kept[distinct++] = members[i];
        if (slot)
            *slot = distinct;
    }
    if (distinct < count) { /* the index's place and size follow from the count */
        struct value *smaller = value_object(kept, distinct);
        free(object);
        return smaller;
    }
    struct measure measure = {0};
    for (size_t i = 0; i < count; i++) {
        measure_add(&measure, kept[i].key);
        measure_add(&measure, kept[i].value);
    }
    return measured(object, measure);
}

ptrdiff_t value_find_member(const struct value *object, struct str key)
{
    if (!value_is(object, VALUE_OBJECT))
        return -1;
    const struct member *members = value_members(object);
    size_t slots = index_slots(object->count);
    uint32_t position = slots ? *index_find(index_of(object, object->count), slots, members, key)
                              : scan_for(members, object->count, key);
    return (ptrdiff_t)position - 1;
}

const struct value *value_get(const struct value *object, struct str key)
{
    ptrdiff_t place = value_find_member(object, key);
    return place < 0 ? NULL : value_members(object)[place].value;
}

bool value_has_keys_of(const struct value *object, const struct value *other)
{
    for (size_t i = 0; value_is(other, VALUE_OBJECT) && i < other->count; i++) {
        if (!value_get(object, value_str(value_members(other)[i].key)))
            return false;
    }
    return true;
}

struct value *value_with(const struct value *object, const struct value *key, struct value *member)
{
    ENSURE(!object || object->kind == VALUE_OBJECT);
    struct object_builder copy = {0};
    for (size_t i = 0; i < value_count(object); i++) {
        const struct member *old = &value_members(object)[i];
        if (str_equal(value_str(old->key), value_str(key))) {
            object_add(&copy, key, member);
            member = NULL;
        } else {
            object_add(&copy, old->key, value_retain(old->value));
        }
    }
    object_add(&copy, key, member);
    return object_finish(&copy);
}

struct value *value_with_field(const struct value *object, const char *key, struct value *member)
{
    struct value *name = value_string(str_of(key));
    struct value *changed = value_with(object, name, member);
    value_release(name);
    return changed;
}

struct value *value_copy(const struct value *value)
{
    if (value->form != HOLDS_PARTS)
        return value_lazy(value_lazy_text(value), value->count, value->depth, value_lazy_numbered(value));
    struct array_builder items = {0};
    struct object_builder members = {0};
    switch (value->kind) {
    case VALUE_NUMBER:
        return value_number_text(value_digits(value));
    case VALUE_STRING:
        return value_string_sized(value_str(value), value->size - 2);
    case VALUE_ARRAY:
        for (size_t i = 0; i < value->count; i++)
            array_add(&items, value_copy(value_items(value)[i]));
        return array_finish(&items);
    case VALUE_OBJECT:
        for (const struct member *member = value_members(value); member < value_members(value) + value->count;
             member++)
            *VECTOR_PUSH(&members.list) = (struct member){value_copy(member->key), value_copy(member->value)};
        return object_finish(&members);
    default:
        return value_retain(value);
    }
}

struct value *value_appended(const struct value *array, struct value *item)
{
    struct array_builder items = {0};
    for (size_t i = 0; i < value_count(array); i++)
        array_add(&items, value_retain(value_at(array, i)));
    array_add(&items, item);
    return array_finish(&items);
}

struct value *value_merged(const struct value *first, const struct value *second)
{
    struct object_builder both = {0};
    const struct value *objects[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        for (size_t j = 0; j < value_count(objects[i]); j++)
            object_add(&both, value_members(objects[i])[j].key,
                       value_retain(value_members(objects[i])[j].value));
    }
    return object_finish(&both);
}

struct value *value_of_fields(const struct field *fields, size_t count)
{
    struct object_builder builder = {0};
    for (size_t i = 0; i < count; i++)
        object_add_field(&builder, fields[i].key, fields[i].value);
    return object_finish(&builder);
}

void array_add(struct array_builder *builder, struct value *item)
{
    if (item)
        *VECTOR_PUSH(&builder->list) = item;
}

struct value *array_finish(struct array_builder *builder)
{
    struct value *array = value_array(builder->list.items, builder->list.count);
    builder->list.count = 0;
    array_discard(builder);
    return array;
}

void array_discard(struct array_builder *builder)
{
    for (size_t i = 0; i < builder->list.count; i++)
        value_release(builder->list.items[i]);
    free(builder->list.items);
    *builder = (struct array_builder){0};
}

void object_add(struct object_builder *builder, const struct value *key, struct value *member)
{
    if (member)
        *VECTOR_PUSH(&builder->list) = (struct member){value_retain(key), member};
}

void object_add_field(struct object_builder *builder, const char *key, struct value *member)
{
    if (member)
        *VECTOR_PUSH(&builder->list) = (struct member){value_string(str_of(key)), member};
}

void object_add_named(struct object_builder *builder, struct str bytes, struct value *member)
{
    struct value *key = value_string_repaired(bytes);
    object_add(builder, key, member);
    value_release(key);
}

struct value *object_finish(struct object_builder *builder)
{
    struct value *object = value_object(builder->list.items, builder->list.count);
    builder->list.count = 0;
    object_discard(builder);
    return object;
}

void object_discard(struct object_builder *builder)
{
    for (size_t i = 0; i < builder->list.count; i++) {
        value_release(builder->list.items[i].key);
        value_release(builder->list.items[i].value);
    }
    free(builder->list.items);
    *builder = (struct object_builder){0};
}

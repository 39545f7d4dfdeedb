/* Allocating and freeing values. */
#include "json/layout.h"

struct value *value_allocate(enum value_kind kind, size_t count, size_t contents_size)
{
    ENSURE(count <= UINT32_MAX);
    struct value *value = mem_alloc(sizeof *value + contents_size);
    *value = (struct value){.references = 1, .kind = (uint8_t)kind, .count = (uint32_t)count};
    return value;
}

void value_destroy(struct value *value)
{
    for (size_t i = 0; value->form != HOLDS_TEXT && i < value_count(value); i++) {
        if (value->kind == VALUE_ARRAY) {
            value_release(value_items(value)[i]);
        } else {
            value_release(value_members(value)[i].key);
            value_release(value_members(value)[i].value);
        }
    }
    free(value);
}

static void release_kept(void *value)
{
    value_release(value);
}

const struct value *value_keep(struct arena *arena, struct value *value)
{
    arena_defer(arena, release_kept, value);
    return value;
}

const char *value_kind_name(const struct value *value)
{
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};
    return names[value->kind];
}

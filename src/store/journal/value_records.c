#include "store/journal/value_records.h"

#include "store/journal/record.h"

enum { LARGE_BYTES = 4096, KNOWN_MAX = 16 };

static void forget(struct large_values *known, size_t index)
{
    struct large_value *item = &known->list.items[index];
    value_release(item->value);
    memmove(item, item + 1, (--known->list.count - index) * sizeof *item);
}

/* A value follows its parts in the list, and may be all that holds them. */
void large_values_forget_unused(struct large_values *known)
{
    for (size_t i = known->list.count; i-- > 0;) {
        if (known->list.items[i].value->references == 1)
            forget(known, i);
    }
}

void large_values_free(struct large_values *known)
{
    while (known->list.count)
        value_release(known->list.items[--known->list.count].value);
    free(known->list.items);
    *known = (struct large_values){0};
}

static void remember(struct large_values *known, const struct value *value, int64_t record)
{
    if (known->list.count < KNOWN_MAX)
        *VECTOR_PUSH(&known->list) = (struct large_value){value_retain(value), record};
}

/* A value's parts are written first, and must not keep the whole out of the list. */
static void make_room(struct large_values *known, const struct value *value)
{
    struct large_value *items = known->list.items;
    for (size_t i = known->list.count; known->list.count == KNOWN_MAX && i-- > 0;) {
        if (!items[i].record && items[i].value->size < value->size)
            forget(known, i);
    }
}

static void note_written(struct json_external *external, const struct value *value)
{
    struct large_values *known = CONTAINER_OF(external, struct value_records, external)->known;
    for (size_t i = 0; i < known->list.count; i++) {
        if (known->list.items[i].value == value)
            return;
    }
    make_room(known, value);
    remember(known, value, 0);
}

static int64_t add_record(struct value_records *records, const struct value *value)
{
    struct buf body = {0};
    record_write_value(&body, value);
    struct record_row record = *records->next;
    record.id = records->next->previous = store_new_id(records->store, records->shard);
    record.body = buf_str(&body);
    batch_add_record(records->batch, &record);
    buf_free(&body);
    return record.id;
}

static int64_t find_id(struct json_external *external, const struct value *value)
{
    struct value_records *records = CONTAINER_OF(external, struct value_records, external);
    /* No record can come before the opening one. */
    for (size_t i = 0; records->next->previous && i < records->known->list.count; i++) {
        struct large_value *known = &records->known->list.items[i];
        if (known->value == value)
            return known->record = known->record ? known->record : add_record(records, value);
    }
    return 0;
}

static struct value *read_value(struct json_external *external, int64_t id)
{
    struct value_records *records = CONTAINER_OF(external, struct value_records, external);
    for (size_t i = 0; i < records->known->list.count; i++) {
        if (records->known->list.items[i].record == id)
            return value_retain(records->known->list.items[i].value);
    }
    struct record_row record;
    struct buf body = {0};
    struct value *value = store_read_record(records->store, id, &record, &body, &records->error)
                              ? record_read_value(record.body)
                              : NULL;
    buf_free(&body);
    if (records->known->list.count == KNOWN_MAX)
        large_values_forget_unused(records->known);
    if (value)
        remember(records->known, value, id);
    return value;
}

struct value_records value_records_of(struct store *store, struct large_values *known)
{
    return (struct value_records){{LARGE_BYTES, note_written, find_id, read_value}, known, .store = store};
}

bool value_records_fail(const struct value_records *records, int64_t id, struct error *error)
{
    if (!records->error.code)
        return error_set_code(error, ERROR_CORRUPT, "journal record %lld cannot be understood",
                              (long long)id);
    *error = records->error;
    return false;
}

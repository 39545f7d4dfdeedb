#include "service/replay/stored.h"

#include "service/arns.h"

enum {
    /* A slice takes the loop about half a millisecond. The reads of those in a window share their waits. */
    SLICE_EVENTS = 400,
    SLICE_BYTES = 1 << 20,
    WINDOW = 32,
    RECORDING_BYTES_MAX = 1 << 30,
};

struct slice {
    struct stored_recording *stored;
    size_t events, bytes;
};

struct stored_recording *stored_queue_add(struct stored_queue *queue, struct value *arn)
{
    if (stored_queue_is_empty(queue))
        queue->taken = queue->list.count = 0;
    struct stored_recording *stored = VECTOR_PUSH(&queue->list);
    *stored = (struct stored_recording){.recording = NEW(struct recording)};
    stored->recording->arn = arn;
    return stored;
}

void stored_queue_free(struct stored_queue *queue)
{
    for (size_t i = queue->taken; i < queue->list.count; i++)
        recording_free(queue->list.items[i].recording);
    free(queue->list.items);
    *queue = (struct stored_queue){0};
}

struct stored_recording *stored_queue_take(struct stored_queue *queue)
{
    return stored_queue_has_whole(queue) ? &queue->list.items[queue->taken++] : NULL;
}

static bool is_spent(const struct slice *slice)
{
    return slice->events >= SLICE_EVENTS || slice->bytes >= SLICE_BYTES;
}

/* The store has decoded the values for this reader alone. */
static bool add_event(void *context, const struct event *event)
{
    struct slice *slice = context;
    *VECTOR_PUSH(&slice->stored->recording->events) = *event;
    for (size_t i = 0; i < EVENT_DETAILS_MAX; i++) {
        size_t bytes = value_retain(event->details.at[i]) ? event->details.at[i]->size : 0;
        slice->bytes += bytes;
        slice->stored->bytes += bytes;
    }
    slice->events++;
    return !is_spent(slice);
}

static bool read_summary(struct op *op, struct stored_recording *stored, struct slice *slice)
{
    const struct revision *revision = revision_get(op->runtime, stored->row.revision_id, &op->error);
    struct execution child;
    execution_init(&child);
    child.workflow = revision ? &revision->workflow : NULL;
    stored->is_read =
        revision && journal_read_execution(op->runtime->store, &stored->row, &child, &op->error);
    if (stored->is_read) {
        recording_summarize(stored->recording, &child);
        slice->bytes += child.input->size + (child.output ? child.output->size : 0);
    }
    execution_free(&child);
    return stored->is_read;
}

static bool find_row(struct op *op, struct stored_recording *stored)
{
    struct str arn = value_str(stored->recording->arn);
    if (memchr(arn.data, '/', arn.len))
        return op_refuse(op, "ValidationException",
                         "A Map Run's child is replayed with the execution that started it");
    if (!find_row_by_arn(op, arn, &stored->row)) {
        stored->row.id = 0;
        return false;
    }
    stored->recording->is_foreign = stored->recording->is_renamed = execution_row_is_imported(&stored->row);
    return true;
}

static bool read_some(struct op *op, struct stored_recording *stored, struct slice *slice)
{
    struct store *store = op->runtime->store;
    if (!stored->row.id && !find_row(op, stored))
        return false;
    if (stored->row.status == STATUS_RUNNING)
        return stored->is_read = true;
    if (stored->is_express)
        return read_summary(op, stored, slice);
    if (!revision_get(op->runtime, stored->row.revision_id, &op->error) ||
        (!stored->event_count &&
         !journal_count_events(store, &stored->row, &stored->event_count, &op->error))) {
        stored->event_count = 0;
        return false;
    }
    uint32_t first = (uint32_t)stored->recording->events.count + 1;
    slice->stored = stored;
    if (first <= stored->event_count &&
        !journal_read_events(store, &stored->row, first,
                             (uint32_t)size_min(stored->event_count, first + SLICE_EVENTS), add_event, slice,
                             &op->error))
        return false;
    stored->is_read = stored->recording->events.count == stored->event_count;
    return stored->bytes <= RECORDING_BYTES_MAX ||
           op_refuse(op, "ValidationException", "The history holds more than %d MiB",
                     RECORDING_BYTES_MAX >> 20);
}

bool stored_queue_read(struct op *op, struct stored_queue *queue)
{
    struct slice slice = {0};
    struct error waiting = {0};
    for (size_t i = queue->taken; i < size_min(queue->list.count, queue->taken + WINDOW) && !is_spent(&slice);
         i++) {
        struct stored_recording *stored = &queue->list.items[i];
        op->error.code = ERROR_NONE;
        if (stored->is_read || read_some(op, stored, &slice))
            continue;
        if (op->error.code == ERROR_PENDING) {
            waiting = op->error;
            continue;
        }
        if (error_is_transient(&op->error))
            return false;
        stored->recording->refusal = value_string_repaired(
            op->error.code == ERROR_REFUSED ? buf_str(&op->refusal) : str_of(op->error.message));
        stored->is_read = true;
        op->refusal.len = 0;
    }
    op->error.code = ERROR_NONE;
    if (waiting.code)
        return op_fail(op, &waiting);
    return stored_queue_is_empty(queue) || stored_queue_has_whole(queue) ||
           error_set_code(&op->error, ERROR_YIELDED, "the history is long");
}

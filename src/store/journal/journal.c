#include "store/journal/journal.h"

#include "store/journal/record.h"
#include "store/journal/value_records.h"
#include "store/queues.h"
#include "store/read_set.h"

enum {
    /* A snapshot is due once the deltas are this many times its size. So loading reads a few snapshots' worth
     * at most, and snapshots add no more than a fixed share to what is written. */
    DELTAS_PER_SNAPSHOT = 2,
    /* A mark lets a page of history be found without walking the whole chain. */
    EVENTS_PER_MARK = 128,
    /* Over a network, each fetch of a chain is a few times as long as those before it. The work starts again
     * after each, so fetches of a bounded length would make it quadratic. */
    FETCH_GROWTH = 3,
    /* A Task's commit holds about this many events, which sizes the first fetch of a range of events. */
    EVENTS_PER_RECORD = 4,
};

static void append_queue_effects(struct batch *batch, const struct execution_row *row,
                                 const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->effects.count; i++) {
        const struct effect *effect = &outcome->effects.items[i];
        if (effect->kind == EFFECT_ENQUEUE)
            batch_enqueue(batch, value_str(effect->resource->arn),
                          &(struct queued_task){row->last_record, row->id, effect->attempt});
        else if (effect->kind == EFFECT_DEQUEUE)
            batch_dequeue(batch, row->id, effect->attempt);
        else if (effect->kind == EFFECT_JOIN_QUEUE)
            batch_join_queue(batch, place_read(effect->place), row->id, effect->attempt);
        else if (effect->kind == EFFECT_LEAVE_QUEUE)
            batch_leave_queue(batch, place_read(effect->place));
        else if (effect->kind == EFFECT_TAKE_TURN)
            batch_take_turn(batch, place_read(effect->place), row->id);
        else if (effect->kind == EFFECT_END_TURN)
            batch_end_turn(batch, place_read(effect->place));
    }
}

void journal_free(struct journal *journal)
{
    execution_row_free(&journal->row);
    large_values_free(&journal->large_values);
}

size_t journal_live_bytes(const struct journal *journal)
{
    size_t bytes = journal->snapshot_bytes + journal->delta_bytes;
    for (size_t i = 0; i < journal->large_values.list.count; i++) {
        const struct large_value *large = &journal->large_values.list.items[i];
        bytes += large->record ? large->value->size : 0;
    }
    return bytes;
}

/* Returns the state that failed, or else the innermost open state of the first unfinished branch. */
static struct str reported_state(const struct execution *execution)
{
    const struct frame *frame =
        execution->status == STATUS_FAILED ? frame_at(&execution->frames, execution->failed_slot) : NULL;
    if (frame)
        return value_str(frame->state->name);
    for (frame = execution->frames.root; frame && !TAILQ_EMPTY(&frame->children);)
        frame = TAILQ_FIRST(&frame->children);
    return frame && execution->status != STATUS_SUCCEEDED ? value_str(frame->state->name) : STR("");
}

struct execution_row journal_row_of(const struct execution_row *stored, const struct execution *execution,
                                    const struct rules *rules)
{
    struct execution_row row = *stored;
    row.name = value_str(execution->name);
    row.version = execution->version;
    row.alias = value_str(execution->alias);
    row.status = execution->status;
    row.start_ms = execution->start_ms;
    row.stop_ms = execution->stop_ms;
    row.redrive_ms = execution->redrive_ms;
    row.redrive_count = execution->redrive_count;
    row.item_count = execution->item_count;
    int64_t imported_ms = execution_not_before_import_ms(execution, 0);
    row.round = imported_ms ? (uint32_t)(imported_ms / MINUTE_MS + 1) : execution->round;
    row.state = execution->owner_id ? STR("") : reported_state(execution);
    row.error = execution->status == STATUS_TIMED_OUT && !execution->error ? STR("States.Timeout")
                                                                           : value_str(execution->error);
    /* An execution that is loaded with a call open has lost that call, so it must wake at once. */
    row.wake_ms = execution_is_calling(execution) ? 0 : execution_due_ms(execution, rules);
    return row;
}

static void update_row(struct journal *journal, struct batch *batch, const struct execution *execution,
                       int64_t record, const struct rules *rules)
{
    struct execution_row row = journal_row_of(&journal->row, execution, rules);
    row.revision_id = journal->next_revision_id ? journal->next_revision_id : row.revision_id;
    row.last_record = record;
    batch_put_execution(batch, &row, journal->row.last_record ? &journal->row : NULL);
    execution_row_free(&journal->row);
    execution_row_copy(&journal->row, &row);
}

bool journal_is_marked(const struct execution *execution, const struct record_row *record,
                       uint32_t last_event)
{
    uint32_t earlier_events = record->first_event - 1;
    /* A Map Run's last inputs may be followed by any number of records. */
    return execution->run ? last_event > earlier_events
                          : last_event / EVENTS_PER_MARK > earlier_events / EVENTS_PER_MARK;
}

/* Gives the record an id, and returns that id. */
static int64_t add_record(struct store *store, struct batch *batch, const struct execution *execution,
                          struct record_row record, uint32_t last_event)
{
    record.id = store_new_id(store, shard_of_id(execution->id));
    batch_add_record(batch, &record);
    if (journal_is_marked(execution, &record, last_event))
        batch_add_mark(batch, execution->id, last_event, record.id);
    return record.id;
}

void journal_append(struct journal *journal, struct store *store, struct batch *batch,
                    struct execution *execution, struct outcome *outcome, const struct rules *rules)
{
    bool is_snapshot = !execution->frames.root || outcome->needs_snapshot ||
                       journal->delta_bytes >= journal->snapshot_bytes * DELTAS_PER_SNAPSHOT;
    uint32_t earlier_events = execution->event_count - (uint32_t)outcome->events.count, written = 0;
    int64_t last = journal->row.last_record;
    struct buf body = {0};
    buf_reserve(&body, 4000);
    struct value_records values = value_records_of(store, &journal->large_values);
    values.batch = batch;
    values.shard = shard_of_id(execution->id);
    do {
        struct record_row record = {.previous = last, .first_event = earlier_events + written + 1};
        values.next = &record;
        body.len = 0;
        written =
            (uint32_t)record_write(&body, (last ? 0 : RECORD_OPENING) | (is_snapshot ? RECORD_SNAPSHOT : 0),
                                   execution, outcome, written, &values.external);
        record.body = buf_str(&body);
        last = add_record(store, batch, execution, record, earlier_events + written);
        journal->row.first_record = record.previous ? journal->row.first_record : last;
        journal->delta_bytes += body.len;
    } while (written < outcome->events.count);
    frame_tree_saved(&execution->frames);
    if (is_snapshot) {
        journal->snapshot_bytes = body.len;
        journal->delta_bytes = 0;
    }
    buf_free(&body);
    update_row(journal, batch, execution, last, rules);
    append_queue_effects(batch, &journal->row, outcome);
}

static size_t fetch_size(size_t read_so_far)
{
    return 1 + FETCH_GROWTH * read_so_far;
}

static bool load_opening(struct value_records *values, int64_t id, struct execution *execution,
                         struct error *error)
{
    struct record_row record;
    struct buf body = {0};
    bool loaded = store_read_record(values->store, id, &record, &body, error) &&
                  (record_read_opening(record.body, execution) || value_records_fail(values, id, error));
    buf_free(&body);
    return loaded;
}

bool journal_load(struct journal *journal, struct store *store, struct execution *execution,
                  struct error *error)
{
    VECTOR(struct buf) bodies = {0}; /* latest first, back to a snapshot */
    struct record_row record = {.previous = journal->row.last_record};
    bool loaded;
    do {
        struct buf *body = VECTOR_PUSH(&bodies);
        *body = (struct buf){0};
        loaded = store_expect_record(store, record.previous, record.previous, fetch_size(bodies.count - 1),
                                     true, error) &&
                 store_read_record(store, record.previous, &record, body, error);
        if (!(record_flags(buf_str(body)) & RECORD_VALUE)) {
            journal->delta_bytes += journal->snapshot_bytes;
            journal->snapshot_bytes = body->len;
        }
    } while (loaded && !(record_flags(record.body) & RECORD_SNAPSHOT));

    struct parent_slots parents = {0};
    struct value_records values = value_records_of(store, &journal->large_values);
    bool is_decoded = true;
    for (size_t i = bodies.count; i-- > 0;) {
        is_decoded = loaded && is_decoded &&
                     record_apply(buf_str(&bodies.items[i]), execution, &parents, &values.external);
        buf_free(&bodies.items[i]);
    }
    is_decoded = is_decoded && frame_tree_relink(&execution->frames, parents.by_slot.items) &&
                 (execution->frames.root || execution->status == STATUS_SUCCEEDED);
    large_values_forget_unused(&journal->large_values);
    free(parents.by_slot.items);
    free(bodies.items);
    return loaded && (is_decoded || value_records_fail(&values, journal->row.last_record, error)) &&
           (execution->input || load_opening(&values, journal->row.first_record, execution, error));
}

bool journal_read_execution(struct store *store, const struct execution_row *row, struct execution *execution,
                            struct error *error)
{
    struct journal journal = {.row = *row};
    bool loaded = journal_load(&journal, store, execution, error);
    large_values_free(&journal.large_values);
    return loaded;
}

void journal_prefetch(struct store *store, const struct execution_row *row)
{
    struct record_row record;
    struct buf body = {0};
    struct error ignored;
    store_read_record(store, row->last_record, &record, &body, &ignored);
    store_read_record(store, row->first_record, &record, &body, &ignored);
    buf_free(&body);
}

static bool read_events(struct value_records *values, int64_t id, uint32_t last_wanted,
                        struct outcome *outcome, uint32_t *next_event, struct error *error)
{
    struct record_row record;
    struct buf body = {0};
    bool read = store_read_record(values->store, id, &record, &body, error) &&
                (record_read_events(record.body, record.first_event, last_wanted, outcome, next_event,
                                    &values->external) ||
                 value_records_fail(values, id, error));
    buf_free(&body);
    return read;
}

bool journal_count_events(struct store *store, const struct execution_row *row, uint32_t *count,
                          struct error *error)
{
    struct outcome outcome = {0};
    uint32_t next_event = 1;
    struct value_records no_values = value_records_of(store, NULL); /* since no event is wanted */
    bool read = read_events(&no_values, row->last_record, 0, &outcome, &next_event, error);
    *count = next_event - 1;
    outcome_free(&outcome);
    return read;
}

struct record_ids {
    VECTOR(struct found_record {
        int64_t id;
        size_t place; /* in the chain, which also has records without events */
    })
    latest_first;
};

/* Asks at once for `count` records from index `first`, and for the value records that come just before each.
 */
static bool expect_records(struct store *store, const struct record_ids *ids, int64_t wanted, size_t first,
                           size_t count, struct error *error)
{
    const struct found_record *found = ids->latest_first.items;
    size_t end = first + count < ids->latest_first.count ? found[first + count].place
                                                         : found[first + count - 1].place + 1;
    return store_expect_record(store, wanted, found[first].id, end - found[first].place, true, error);
}

static bool find_records(struct store *store, const struct execution_row *row, uint32_t low, uint32_t high,
                         struct record_ids *ids, struct error *error)
{
    struct record_row record = {.previous = row->last_record, .first_event = UINT32_MAX};
    if (!store_find_mark(store, row->id, high, &record.previous, error))
        return false;
    size_t likely = (high - low + EVENTS_PER_MARK) / EVENTS_PER_RECORD;
    for (size_t walked = 0; record.first_event > low; walked++) {
        uint32_t next_event = record.first_event;
        if (!store_expect_record(store, record.previous, record.previous, likely + fetch_size(walked), false,
                                 error) ||
            !store_read_record(store, record.previous, &record, NULL, error))
            return false;
        if (record.first_event <= high && record.first_event < next_event)
            *VECTOR_PUSH(&ids->latest_first) = (struct found_record){record.id, walked};
    }
    return true;
}

bool journal_read_events(struct store *store, const struct execution_row *row, uint32_t from, uint32_t to,
                         event_visitor *visit, void *context, struct error *error)
{
    bool backwards = from > to;
    uint32_t low = backwards ? to : from, high = backwards ? from : to;
    struct record_ids ids = {0};
    bool read = find_records(store, row, low, high, &ids, error);
    struct large_values known = {0};
    struct value_records values = value_records_of(store, &known);
    bool wanted = true;
    uint32_t visited = 0;
    for (size_t i = 0, count = ids.latest_first.count; read && wanted && i < count; i++) {
        struct outcome outcome = {0};
        uint32_t next_event;
        size_t at = backwards ? i : count - 1 - i,
               ahead = fetch_size(i + 2) < count - i ? fetch_size(i + 2) : count - i;
        int64_t id = ids.latest_first.items[at].id;
        read = expect_records(store, &ids, id, backwards ? at : at + 1 - ahead, ahead, error) &&
               read_events(&values, id, high, &outcome, &next_event, error);
        for (size_t j = 0; read && wanted && j < outcome.events.count; j++) {
            const struct event *event = &outcome.events.items[backwards ? outcome.events.count - 1 - j : j];
            if (event->id == (backwards ? from - visited : from + visited) && visited <= high - low) {
                wanted = visit(context, event);
                visited++;
            }
        }
        outcome_free(&outcome);
    }
    free(ids.latest_first.items);
    large_values_free(&known);
    /* The links between records were followed unchecked, so a damaged link shows as missing events. */
    return read && (!wanted || visited > high - low ||
                    error_set_code(error, ERROR_CORRUPT, "the journal is damaged: event %u is missing",
                                   backwards ? from - visited : from + visited));
}

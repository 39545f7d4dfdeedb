/* Checks that one execution loads, has a whole history, and agrees with its row, marks and queued tasks. */
#include "engine/map_run/map_run.h"
#include "store/check/checker.h"
#include "store/journal/journal.h"
#include "store/journal/record.h"
#include "store/journal/value_records.h"
#include "store/queues.h"

#include <inttypes.h>
#include <xxhash.h>

static bool check_mark(struct checker *checker, const struct execution *execution,
                       const struct record_row *record, uint32_t last_event, struct error *error)
{
    if (!journal_is_marked(execution, record, last_event))
        return true;
    int64_t marked = 0;
    checker->marks++;
    return connection_run(checker->store.reader, SQL_CHECK_MARK,
                          CELLS(INTEGER(execution->id), INTEGER(last_event)), cells_keep_number, &marked,
                          error) &&
           (marked == record->id || error_set(error, "the mark of event %u is wrong or missing", last_event));
}

/* `expected_event` is the id that must follow the record's last event. */
static bool check_record(struct checker *checker, const struct execution *execution,
                         struct value_records *values, const struct record_row *record,
                         uint32_t expected_event, struct error *error)
{
    struct outcome outcome = {0};
    uint32_t next_event;
    bool is_understood = record_read_events(record->body, record->first_event, UINT32_MAX, &outcome,
                                            &next_event, &values->external) &&
                         !record->previous == !!(record_flags(record->body) & RECORD_OPENING);
    for (size_t i = 0; is_understood && i < outcome.events.count; i++)
        is_understood = outcome.events.items[i].previous_id < outcome.events.items[i].id;
    outcome_free(&outcome);
    checker->check->records++;
    if (!is_understood)
        return value_records_fail(values, record->id, error);
    if (!execution->workflow->is_express &&
        (next_event != expected_event || (!record->previous && record->first_event != 1)))
        return error_set(error, "its history has a gap at journal record %" PRId64, record->id);
    return check_mark(checker, execution, record, next_event - 1, error);
}

static bool check_chain(struct checker *checker, const struct execution_row *row,
                        const struct execution *execution, struct error *error)
{
    struct large_values known = {0};
    struct value_records values = value_records_of(&checker->store, &known);
    struct record_row record = {.previous = row->last_record, .first_event = execution->event_count + 1};
    struct buf body = {0};
    bool is_whole = true;
    while (is_whole && record.previous) {
        uint32_t expected_event = record.first_event;
        is_whole = store_read_record(&checker->store, record.previous, &record, &body, error) &&
                   check_record(checker, execution, &values, &record, expected_event, error) &&
                   (shard_of_id(record.id) == shard_of_id(row->id) ||
                    error_set(error, "journal record %" PRId64 " is another execution's", record.id));
    }
    buf_free(&body);
    large_values_free(&known);
    return is_whole &&
           (record.id == row->first_record ||
            error_set(error, "its journal does not begin with record %" PRId64, row->first_record));
}

static bool check_row(const struct execution_row *row, const struct execution *execution, struct error *error)
{
    struct rules rules = rules_default();
    struct execution_row due = journal_row_of(row, execution, &rules);
    bool has_state = !owner_of_machine_id(row->machine_id) && row->status != STATUS_SUCCEEDED;
    const struct {
        const char *what;
        bool agrees;
    } columns[] = {
        {"status", row->status == due.status},
        {"dates",
         row->start_ms == due.start_ms && row->stop_ms == due.stop_ms && row->redrive_ms == due.redrive_ms},
        {"redrive count", row->redrive_count == due.redrive_count && row->round == due.round},
        {"version or alias", row->version == due.version && str_equal(row->alias, due.alias)},
        {"item count", row->item_count == due.item_count},
        {"state", !has_state || str_equal(row->state, due.state)},
        {"error", !has_state || row->status == STATUS_RUNNING || str_equal(row->error, due.error)},
        /* Waking early does no harm. A Map Run's wake time also depends on state that is not stored. */
        {"wake time", row->status == STATUS_RUNNING ? execution->run || row->wake_ms <= due.wake_ms
                                                    : row->wake_ms == NEVER_MS},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!columns[i].agrees)
            return error_set(error, "its row and its journal disagree about its %s", columns[i].what);
    }
    return true;
}

struct queue_reading {
    const struct execution *execution;
    int64_t matching, all;
};

static void read_queued(void *context, const struct cell *row)
{
    struct queue_reading *reading = context;
    const struct frame *frame = execution_attempt(
        reading->execution, (struct attempt){(uint32_t)row[0].integer, (uint32_t)row[1].integer});
    reading->all++;
    reading->matching += frame && frame->phase == PHASE_QUEUED &&
                         str_equal(value_str(frame->state->resource.arn), row[2].bytes);
}

static bool check_queue(struct checker *checker, const struct execution *execution, struct error *error)
{
    int64_t expected = 0;
    for (const struct frame *frame = execution->frames.root; frame; frame = frame_walk_next(frame))
        expected += frame->serial && frame->phase == PHASE_QUEUED && !frame->held[FRAME_PLACE];
    struct queue_reading reading = {.execution = execution};
    checker->queued_tasks += expected;
    return !expected || (connection_run(checker->store.reader, SQL_CHECK_QUEUED,
                                        CELLS(INTEGER(execution->id)), read_queued, &reading, error) &&
                         ((reading.all == expected && reading.matching == expected) ||
                          error_set(error, "the queue does not hold the activity tasks that it waits for")));
}

void checker_add_count(void *context, const struct count_row *row)
{
    struct checker *checker = context;
    struct checked_counts *counts;
    HASH_FIND(hh, checker->counts, &row->machine_id, sizeof row->machine_id, counts);
    if (!counts) {
        counts = NEW(struct checked_counts);
        counts->machine_id = row->machine_id;
        HASH_ADD(hh, checker->counts, machine_id, sizeof counts->machine_id, counts);
    }
    int64_t numbers[] = {row->span_ms, row->from_ms, row->status};
    uint64_t hash =
        XXH3_64bits_withSeed(row->state.data, row->state.len, XXH3_64bits(numbers, sizeof numbers));
    counts->balance += XXH3_64bits_withSeed(row->error.data, row->error.len, hash) * (uint64_t)row->count;
}

static bool check_place(struct checker *checker, const struct value *written, struct waiting expected,
                        struct error *error)
{
    struct place place = place_read(written);
    struct count_row depth = queue_depth_row(place, 1);
    struct waiting found = {0};
    size_t count;
    checker->places++;
    checker_add_count(checker, &depth);
    place.ticket--;
    return store_list_waiting(&checker->store, place, NULL, 1, &found, &count, error) &&
           ((found.ticket == place.ticket + 1 && found.execution_id == expected.execution_id &&
             found.attempt.slot == expected.attempt.slot &&
             found.attempt.serial == expected.attempt.serial) ||
            error_set(error, "it is missing from the queue of %.*s", STR_ARG(place.target)));
}

static bool check_places(struct checker *checker, const struct execution *execution, struct error *error)
{
    struct waiting expected = {.execution_id = execution->id};
    bool are_held =
        !execution_awaits_turn(execution) || check_place(checker, execution->turn, expected, error);
    for (const struct frame *frame = execution->frames.root; frame; frame = frame_walk_next(frame)) {
        expected.attempt = (struct attempt){frame->slot, frame->serial};
        are_held &=
            !frame->held[FRAME_PLACE] || check_place(checker, frame->held[FRAME_PLACE], expected, error);
    }
    return are_held;
}

static bool check_turn(struct checker *checker, const struct execution *execution, struct error *error)
{
    if (!execution->turn)
        return true;
    struct place turn = place_read(execution->turn);
    int64_t holder = 0;
    checker->turns++;
    return connection_run(
               checker->store.reader, SQL_CHECK_TURN,
               CELLS(TEXT(turn.machine), INTEGER(turn.key), INTEGER(turn.since_ms), INTEGER(turn.ticket)),
               cells_keep_number, &holder, error) &&
           (holder == execution->id || error_set(error, "its turn is missing"));
}

/* A Map Run's child runs the ItemProcessor, which has a type of its own. */
static bool take_origin(const struct execution *execution, struct workflow *workflow, struct error *error)
{
    if (!execution->owner_id || execution->run)
        return true;
    workflow->map = map_of_origin(execution);
    if (!workflow->map)
        return error_set(error, "its Map state is not in its definition");
    workflow->is_express = workflow->map->distribution->has_express_children;
    return true;
}

bool checker_verify(struct checker *checker, const struct execution_row *row, const struct workflow *workflow,
                    struct error *error)
{
    struct workflow own = *workflow;
    struct execution execution;
    execution_init(&execution);
    execution.id = row->id;
    execution.owner_id = owner_of_machine_id(row->machine_id);
    execution.workflow = &own;
    bool is_whole = journal_read_execution(&checker->store, row, &execution, error) &&
                    take_origin(&execution, &own, error) && check_chain(checker, row, &execution, error) &&
                    check_row(row, &execution, error) && check_queue(checker, &execution, error) &&
                    check_places(checker, &execution, error) && check_turn(checker, &execution, error);
    execution_free(&execution);
    return is_whole;
}

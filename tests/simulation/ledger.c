#include "ledger.h"

#include "database.h"
#include "engine/map_run/map_run.h"
#include "firings.h"
#include "flow.h"
#include "plans.h"
#include "store/journal/journal.h"

#define CHECK_EVENT(condition, check, problem)                                     \
    CHECK(condition, check, "event %u (%s) of execution %lld " problem, event->id, \
          event_type_name(event->type), (long long)account->id)

static struct account *accounts;
static struct value *map_runs;

struct account *ledger_first(void)
{
    return accounts;
}

struct account *ledger_find(int64_t id)
{
    struct account *account = accounts;
    while (account && account->id != id)
        account = account->next;
    return account;
}

struct account *ledger_find_named(struct str name)
{
    struct account *account = accounts;
    while (account && !str_equal(account->name, name))
        account = account->next;
    return account;
}

const struct account *ledger_any_running(void)
{
    const struct account *account = accounts;
    while (account && account->status != STATUS_RUNNING)
        account = account->next;
    return account;
}

const struct value *ledger_map_runs(void)
{
    return map_runs;
}

size_t ledger_count_children(struct str map_run_arn, enum status status)
{
    int64_t run_id;
    uint32_t index;
    ENSURE(map_name_read(&(struct rules){.token_key = store_secret(database_store())},
                         str_of(strrchr(map_run_arn.data, ':') + 1), &run_id, &index));
    size_t children = 0;
    for (const struct account *account = accounts; account; account = account->next)
        children += account->machine_id == -run_id && account->status == status;
    return children;
}

static struct work *work_of(struct account *account, const struct stage *stage, const struct value *input)
{
    uint64_t key = hash_text(hash_text(stage->id, value_str(value_field(value_field(input, "d"), "v"))),
                             value_str(value_field(input, "via")));
    struct work *work = account->works;
    while (work && work->key != key)
        work = work->next;
    if (work)
        return work;
    work = WORLD_NEW(struct work);
    *work = (struct work){.key = key, .stage = stage, .next = account->works};
    return account->works = work;
}

static void note_start(struct account *account, const struct event *event)
{
    account->input = kept(value_retain(event->details.at[0]));
    for (const struct account *other = accounts; other; other = other->next)
        CHECK_EVENT(other == account || other->machine_id != account->machine_id || !other->input ||
                        !value_equal(other->input, account->input),
                    "an execution is started once", "repeats another's input");
    world.counts[NESTED] += account->machine_id > 0 && account->name.len == sizeof(struct uuid) - 1;
}

static void note_redrive(struct account *account, const struct event *event)
{
    const struct value *note = event->details.at[1];
    struct str from = value_str(value_field(note, "from"));
    int64_t entry_id = INT64_MAX;
    if (str_drop_prefix(&from, STR("#")))
        ENSURE(str_to_integer(from, &entry_id));
    for (struct work *work = account->works; work; work = work->next) {
        if (work->finished_by >= entry_id ||
            (account->oversized &&
             work->stage->top == account->oversized->top)) /* an oversized result redoes its whole state */
            work->finished_by = 0;
    }
    account->oversized = NULL;
    plans_note_redriven(account);
    CHECK_EVENT(value_integer_or(event->details.at[0], 0) == (int64_t)account->closings.count, WELL_FORMED,
                "has the wrong count");
    bool is_from_cause = value_field(note, "fromCause");
    account->awaits_skip = value_field(note, "skip");
    /* A child is not told why it is redriven. */
    account->has_reopened_states |= from.len || is_from_cause || !note || value_field(note, "parentArn");
    count(account->awaits_skip ? SKIP : from.len ? REWIND : is_from_cause ? FROM_CAUSE : REDRIVE);
}

static enum status status_after(enum event_type type)
{
    switch (type) {
    case EVENT_EXECUTION_SUCCEEDED:
        return STATUS_SUCCEEDED;
    case EVENT_EXECUTION_FAILED:
        return STATUS_FAILED;
    case EVENT_EXECUTION_TIMED_OUT:
        return STATUS_TIMED_OUT;
    case EVENT_EXECUTION_ABORTED:
        return STATUS_ABORTED;
    default:
        return STATUS_RUNNING;
    }
}

static enum status status_by_history(const struct account *account)
{
    size_t length = account->entries.count;
    return length ? status_after(account->entries.items[length - 1].type) : STATUS_RUNNING;
}

static void check_place(const struct account *account, const struct event *event)
{
    enum status before = status_by_history(account);
    CHECK_EVENT(event->previous_id < event->id, WELL_FORMED, "points forward");
    CHECK_EVENT((event->id == 1) == (event->type == EVENT_EXECUTION_STARTED), WELL_FORMED, "is out of place");
    CHECK_EVENT(before != STATUS_SUCCEEDED, NEVER_REDONE, "follows its success");
    CHECK_EVENT((before != STATUS_RUNNING) == (event->type == EVENT_EXECUTION_REDRIVEN), WELL_FORMED,
                "does not suit its status");
    CHECK_EVENT(event->time_ms >= account->last_ms || world.has_clock_gone_back, WELL_FORMED,
                "goes back in time");
}

static bool reports_lost_call(const struct event *event)
{
    return str_starts_with(value_str(event->details.at[event->type == EVENT_SERVICE_FAILED ? 3 : 1]),
                           STR("pawl stopped"));
}

/* A recovery with a new definition enters the task again, and gives it the result that it had. */
static bool is_kept_result(const struct account *account, const struct event *event)
{
    return event->link == event->id - 1 &&
           account->entries.items[event->link - 2].type == EVENT_EXECUTION_REDRIVEN;
}

static void follow_visit(struct account *account, const struct event *event)
{
    CHECK_EVENT(event->link && event->link < event->id && account->entries.items[event->link - 1].name,
                WELL_FORMED, "belongs to no state");
    struct entry *visit = &account->entries.items[event->link - 1];
    CHECK_EVENT(visit->progress != VISIT_LEFT || account->has_reopened_states, WELL_FORMED,
                "follows its state's exit");
    if (event_exits_state(event->type)) {
        CHECK_EVENT(value_equal(event->details.at[0], visit->name), WELL_FORMED, "leaves another state");
        visit->progress = VISIT_LEFT;
    }
    switch (event->type) {
    case EVENT_RUN_STARTED:
        CHECK_EVENT(!visit->work->finished_by || visit->stage->retries, NEVER_REDONE, "begins a second run");
        visit->work->finished_by = event->id;
        value_replace(&map_runs, value_with(map_runs, event->details.at[0], value_null()));
        count(MAP_RUN);
        break;
    case EVENT_FUNCTION_SCHEDULED:
    case EVENT_ACTIVITY_SCHEDULED:
    case EVENT_SERVICE_SCHEDULED:
        CHECK_EVENT(!visit->work->finished_by, NEVER_REDONE, "repeats a task that has succeeded");
        visit->progress = VISIT_SCHEDULED;
        account->is_at_work = true;
        flow_note_at_work(account);
        plans_note_scheduled(account, visit);
        break;
    case EVENT_SERVICE_SUBMITTED:
        plans_note_submitted(event->details.at[2]);
        break;
    case EVENT_FUNCTION_STARTED:
    case EVENT_ACTIVITY_STARTED:
    case EVENT_SERVICE_STARTED:
        CHECK_EVENT(visit->progress == VISIT_SCHEDULED, WELL_FORMED, "starts what was not scheduled");
        visit->progress = VISIT_STARTED;
        visit->work->started++;
        if (event->type == EVENT_SERVICE_STARTED && str_is(value_str(event->details.at[0]), "states"))
            plans_note_starting_child();
        break;
    case EVENT_FUNCTION_SUCCEEDED:
    case EVENT_ACTIVITY_SUCCEEDED:
    case EVENT_SERVICE_SUCCEEDED:
        visit->work->finished_by = event->id;
        visit->work->succeeded++;
        plans_note_succeeded(account, visit);
        /* fall through */
    case EVENT_FUNCTION_FAILED:
    case EVENT_ACTIVITY_FAILED:
    case EVENT_SERVICE_FAILED:
    case EVENT_FUNCTION_TIMED_OUT:
    case EVENT_ACTIVITY_TIMED_OUT:
    case EVENT_SERVICE_TIMED_OUT:
        CHECK_EVENT(visit->progress == VISIT_STARTED || account->awaits_skip ||
                        is_kept_result(account, event),
                    WELL_FORMED, "ends what was not started");
        /* A node stops waiting for a call at its deadline, and the clock may then go back to before that. */
        CHECK_EVENT(world.may_have_lost_calls || !reports_lost_call(event) ||
                        (world.has_clock_gone_back && event->time_ms < world.latest_exit_ms),
                    "calls in flight finish first", "has lost its call");
        if (str_is(value_str(event->details.at[0]), "States.DataLimitExceeded"))
            account->oversized = visit->stage;
        visit->progress = VISIT_IDLE;
        account->awaits_skip = false;
        break;
    default:
        break;
    }
}

static bool add_to_digest(void *digest, const struct event *event)
{
    static struct buf text;
    text.len = 0;
    event_write(&text, event, true);
    *(uint64_t *)digest = hash_text(*(uint64_t *)digest + event->link, buf_str(&text));
    return true;
}

static void trace_event(const struct account *account, const struct event *event)
{
    if (!world.is_traced)
        return;
    struct buf text = {0};
    event_write(&text, event, false);
    const char *details = strstr(buf_text(&text), "Details");
    trace("    execution %lld #%u %s of #%u %.200s", (long long)account->id, event->id,
          event_type_name(event->type), event->link, details ? details + strlen("Details\":") : "");
    buf_free(&text);
}

static bool note_event(void *context, const struct event *event)
{
    struct account *account = context;
    struct entry entry = {.type = event->type};
    enum state_type state_type;
    trace_event(account, event);
    count(EVENT);
    add_to_digest(&account->digest, event);
    account->is_map_run |= event->type == EVENT_CHILD_INPUT;
    if (!account->is_map_run)
        check_place(account, event);
    if (event_enters_state(event->type, &state_type)) {
        entry.name = kept(value_retain(event->details.at[0]));
        entry.input = kept(value_retain(event->details.at[1]));
        entry.stage = stage_named(value_str(entry.name));
        entry.work = entry.stage ? work_of(account, entry.stage, entry.input) : NULL;
    } else if (event->type == EVENT_EXECUTION_STARTED) {
        note_start(account, event);
    } else if (event->type == EVENT_EXECUTION_REDRIVEN) {
        note_redrive(account, event);
    } else if (status_after(event->type) != STATUS_RUNNING) {
        *VECTOR_PUSH(&account->closings) = status_after(event->type);
        account->is_at_work = false;
        account->output = kept(value_retain(event->details.at[0]));
    } else if (!account->is_map_run &&
               (event->type < EVENT_ITERATION_STARTED || event->type > EVENT_ITERATION_ABORTED)) {
        follow_visit(account, event);
    }
    account->last_ms = event->time_ms;
    *VECTOR_PUSH(&account->entries) = entry;
    return true;
}

static struct execution_row read_row(int64_t id)
{
    struct execution_row row = {0};
    struct error error;
    ENSURE(store_get_execution(database_store(), id, execution_row_copy, &row, &error));
    CHECK(row.id, ONLY_GROWS, "execution %lld has gone", (long long)id);
    return row;
}

/* Visits those from `from` on. */
static void read_events(const struct account *account, const struct execution_row *row, size_t from,
                        event_visitor *visit, void *context)
{
    struct error error;
    uint32_t length = 0;
    CHECK(journal_count_events(database_store(), row, &length, &error) &&
              (length < from ||
               journal_read_events(database_store(), row, (uint32_t)from, length, visit, context, &error)),
          WELL_FORMED, "execution %lld: %s", (long long)row->id, error.message);
    CHECK(length >= account->entries.count, ONLY_GROWS, "that of execution %lld is cut to %u events",
          (long long)row->id, length);
}

static struct account *open_account(const struct execution_row *row)
{
    struct account *account = WORLD_NEW(struct account);
    *account = (struct account){.id = row->id,
                                .machine_id = row->machine_id,
                                .name = arena_copy(&world.arena, row->name),
                                .is_express = memchr(row->name.data, ':', row->name.len),
                                .next = accounts};
    return accounts = account;
}

void ledger_note_stored(int64_t execution_id)
{
    struct execution_row row = read_row(execution_id);
    firings_note_stored(execution_id, row.name);
    if (is_fired(row.name)) {
        execution_row_free(&row);
        return;
    }
    struct account *account = ledger_find(execution_id);
    account = account ? account : open_account(&row);
    trace("  execution %lld of %lld is %s", (long long)row.id, (long long)row.machine_id,
          status_name(row.status));
    CHECK(account->status != STATUS_SUCCEEDED || row.status == STATUS_SUCCEEDED, NEVER_REDONE,
          "execution %lld had succeeded", (long long)row.id);
    account->status = row.status;
    account->redrive_count = row.redrive_count;
    if (!account->is_express)
        read_events(account, &row, account->entries.count + 1, note_event, account);
    CHECK(!account->input || row.status == status_by_history(account), WELL_FORMED,
          "that of execution %lld does not say %s", (long long)row.id, status_name(row.status));
    world.digest += account->digest;
    execution_row_free(&row);
}

const struct work *ledger_note_sent(int64_t execution_id, struct attempt attempt, const struct stage *task,
                                    const struct value *input, bool may_repeat)
{
    struct account *account = ledger_find(execution_id);
    trace("execution %lld sends attempt %u, of t%u", (long long)execution_id, attempt.serial, task->id);
    CHECK(account, STORED, "execution %lld calls t%u before it is stored", (long long)execution_id, task->id);
    struct work *work = account->is_express ? NULL : work_of(account, task, input);
    for (size_t i = 0; i < account->sent.count; i++) {
        if (account->sent.items[i] != attempt.serial)
            continue;
        CHECK(may_repeat, AT_MOST_ONCE, "execution %lld repeats attempt %u, of t%u", (long long)execution_id,
              attempt.serial, task->id);
        count(RESENT_CALL);
        return work;
    }
    count(CALL);
    *VECTOR_PUSH(&account->sent) = attempt.serial;
    CHECK(!work || ++work->sent <= work->started, STORED,
          "execution %lld calls t%u before its start is stored", (long long)execution_id, task->id);
    return work;
}

size_t ledger_count_changes(const struct account *account)
{
    /* Only a Map Run's children have an owner whose history holds inputs. */
    const struct account *owner = ledger_find(owner_of_machine_id(account->machine_id));
    bool is_silent = account->is_express || (owner && !owner->is_map_run);
    return is_silent ? 0 : 1 + account->redrive_count + account->closings.count;
}

void ledger_audit(void)
{
    for (const struct account *account = accounts; account; account = account->next) {
        struct execution_row row = read_row(account->id);
        uint64_t digest = 0;
        if (!account->is_express)
            read_events(account, &row, 1, add_to_digest, &digest);
        CHECK(digest == account->digest, ONLY_GROWS, "that of execution %lld has changed", (long long)row.id);
        execution_row_free(&row);
    }
}

void ledger_end(void)
{
    value_replace(&map_runs, NULL);
    for (; accounts; accounts = accounts->next) {
        free(accounts->entries.items);
        free(accounts->closings.items);
        free(accounts->sent.items);
    }
}

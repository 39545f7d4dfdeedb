#include "engine/recovery/trace.h"

enum { HELD_BYTES_MAX = 16 << 20 };

const struct trace_entry *trace_at(const struct trace *trace, uint32_t id)
{
    static const struct trace_entry none;
    return id && id <= trace->entries.count ? &trace->entries.items[id - 1] : &none;
}

static struct trace_entry *entry_at(struct trace *trace, uint32_t id)
{
    ENSURE(id && id <= trace->entries.count);
    return &trace->entries.items[id - 1];
}

static bool is_attempt(enum event_type type)
{
    return type == EVENT_PARALLEL_STARTED || type == EVENT_MAP_STARTED;
}

uint32_t trace_owner(const struct trace *trace, uint32_t visit)
{
    return trace_at(trace, trace_at(trace, visit)->attempt)->link;
}

uint32_t trace_exit_before(const struct trace *trace, uint32_t visit)
{
    uint32_t previous = trace_at(trace, visit)->previous;
    return event_exits_state(trace_at(trace, previous)->type) ? previous : 0;
}

uint32_t trace_assigning(const struct trace *trace, uint32_t exit)
{
    return trace_at(trace, exit)->assigns ? exit : trace_at(trace, exit)->earlier_assigning;
}

bool trace_is_closed(const struct trace *trace, uint32_t visit)
{
    return trace_at(trace, visit)->exited > trace_at(trace, visit)->touched;
}

static void touch(struct trace *trace, uint32_t visit, uint32_t id)
{
    for (; visit; visit = trace_owner(trace, visit)) {
        entry_at(trace, visit)->touched = id;
        if (trace_owner(trace, visit))
            entry_at(trace, trace_owner(trace, visit))->inner_attempt = trace_at(trace, visit)->attempt;
    }
}

static void join_scope(struct trace *trace, uint32_t id, uint32_t attempt, uint32_t index)
{
    struct trace_entry *entry = entry_at(trace, id);
    entry->attempt = attempt;
    entry->index = index;
    if (attempt) {
        entry->earlier_in_attempt = trace_at(trace, attempt)->last_member;
        entry_at(trace, attempt)->last_member = id;
    }
    touch(trace, id, id);
}

static void index_by_name(struct trace *trace, uint32_t id)
{
    struct trace_entry *visit = entry_at(trace, id);
    if (value_set_add(&trace->names, visit->name))
        *VECTOR_PUSH(&trace->latest_visits) = 0;
    uint32_t *latest = &trace->latest_visits.items[value_set_find(&trace->names, visit->name)];
    const struct trace_entry *earlier = trace_at(trace, *latest);
    visit->namesake =
        earlier->attempt == visit->attempt && earlier->index == visit->index ? earlier->namesake : *latest;
    *latest = id;
}

static void add_exit(struct trace *trace, const struct event *event)
{
    struct trace_entry *entry = entry_at(trace, event->id);
    const struct value *next = event->details.at[EXIT_NEXT];
    entry->assigns = event->details.at[EXIT_ASSIGNED] != NULL;
    entry->earlier_assigning = trace_assigning(trace, trace_exit_before(trace, event->link));
    const struct trace_entry *earlier = trace_at(trace, entry->earlier_assigning);
    /* A loop's counter would otherwise make the list as long as the history. */
    if (earlier->holds_details &&
        value_has_keys_of(event->details.at[EXIT_ASSIGNED], earlier->details.at[EXIT_ASSIGNED]))
        entry->earlier_assigning = earlier->earlier_assigning;
    entry->ends_scope = value_is(next, VALUE_NULL);
    entry->next = value_is(next, VALUE_STRING) ? value_retain(next) : NULL;
    entry->culprit = (uint32_t)value_integer_or(event->details.at[EXIT_CULPRIT], 0);
    entry_at(trace, event->link)->exited = event->id;
}

static void add_to_visit(struct trace *trace, const struct event *event)
{
    struct trace_entry *visit = entry_at(trace, event->link);
    enum event_type type = event->type;
    touch(trace, event->link, event->id);
    if (is_attempt(type))
        visit->inner_attempt = event->id;
    visit->has_run_succeeded = type == EVENT_RUN_SUCCEEDED || (visit->has_run_succeeded && !is_attempt(type));
    if (type == EVENT_SERVICE_SUCCEEDED)
        visit->has_unawaited_child = str_is(value_str(event->details.at[0]), "states") &&
                                     str_is(value_str(event->details.at[1]), "startExecution");
    if (type == EVENT_FUNCTION_SCHEDULED || type == EVENT_ACTIVITY_SCHEDULED ||
        type == EVENT_SERVICE_SCHEDULED || is_attempt(type))
        visit->result = visit->submitted = 0;
    else if (type == EVENT_FUNCTION_SUCCEEDED || type == EVENT_ACTIVITY_SUCCEEDED ||
             type == EVENT_SERVICE_SUCCEEDED)
        visit->result = event->id;
    else if (type == EVENT_SERVICE_SUBMITTED || type == EVENT_RUN_STARTED || type == EVENT_RUN_REDRIVEN)
        visit->submitted = visit->last_submitted = event->id;
    else if (type == EVENT_SERVICE_FAILED && !visit->submitted &&
             str_is(value_str(event->details.at[2]), CHILD_NAME_TAKEN))
        visit->submitted = visit->last_submitted; /* that child has the name, so it can have no other */
}

static void hold_details(struct trace *trace, struct trace_entry *entry, const struct details *details)
{
    size_t bytes = 0;
    for (size_t i = 0; i < EVENT_DETAILS_MAX; i++)
        bytes += details->at[i] ? details->at[i]->size : 0;
    entry->holds_details = trace->held_bytes + bytes <= HELD_BYTES_MAX;
    for (size_t i = 0; entry->holds_details && i < EVENT_DETAILS_MAX; i++)
        entry->details.at[i] = value_retain(details->at[i]);
    trace->held_bytes += entry->holds_details ? bytes : 0;
}

void trace_add(struct trace *trace, const struct event *event)
{
    struct trace_entry *entry = VECTOR_PUSH(&trace->entries);
    *entry = (struct trace_entry){
        .type = event->type, .previous = event->previous_id, .link = event->link, .time_ms = event->time_ms};
    entry->has_verdicts = event->details.at[DETAIL_VERDICTS] != NULL;
    hold_details(trace, entry, &event->details);
    if (event_enters_state(event->type, &entry->state_type)) {
        const struct trace_entry *before = trace_at(trace, event->previous_id);
        entry->name = value_retain(event->details.at[0]);
        join_scope(trace, event->id,
                   is_attempt(before->type)          ? event->previous_id
                   : event_exits_state(before->type) ? trace_at(trace, before->link)->attempt
                                                     : before->attempt,
                   event->link);
        if (entry->name)
            index_by_name(trace, event->id);
    } else if (event->type == EVENT_ITERATION_STARTED) {
        join_scope(trace, event->id, event->link, (uint32_t)value_integer_or(event->details.at[1], 0));
    } else if (event_exits_state(event->type)) {
        add_exit(trace, event);
    } else if (trace_at(trace, event->link)->name) {
        add_to_visit(trace, event);
    }
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->entries.count; i++) {
        details_release(&trace->entries.items[i].details);
        value_release(trace->entries.items[i].name);
        value_release(trace->entries.items[i].next);
    }
    free(trace->entries.items);
    free(trace->latest_visits.items);
    value_set_free(&trace->names);
}

struct value *trace_detail(struct trace *trace, uint32_t id, size_t position)
{
    if (!id || trace_at(trace, id)->holds_details)
        return value_retain(trace_at(trace, id)->details.at[position]);
    struct details details = NO_DETAILS;
    trace->has_failed = trace->has_failed || !trace->read(trace, id, &details, &trace->error);
    struct value *detail = value_retain(details.at[position]);
    details_release(&details);
    return detail;
}

uint32_t *trace_scopes(const struct trace *trace, uint32_t attempt, uint32_t *count)
{
    *count = 0;
    for (uint32_t id = trace_at(trace, attempt)->last_member; id;
         id = trace_at(trace, id)->earlier_in_attempt)
        *count = trace_at(trace, id)->index < *count ? *count : trace_at(trace, id)->index + 1;
    uint32_t *latest = mem_zeroed(*count + 1, sizeof *latest);
    for (uint32_t id = trace_at(trace, attempt)->last_member; id;
         id = trace_at(trace, id)->earlier_in_attempt) {
        const struct trace_entry *member = trace_at(trace, id);
        if (member->touched > trace_at(trace, latest[member->index])->touched)
            latest[member->index] = id;
    }
    return latest;
}

void trace_write_place(struct buf *out, const struct trace *trace, uint32_t visit)
{
    uint32_t owner = trace_owner(trace, visit);
    if (owner) {
        trace_write_place(out, trace, owner);
        if (trace_at(trace, owner)->state_type == STATE_MAP)
            buf_printf(out, "[%u]", trace_at(trace, visit)->index);
        buf_add_text(out, " > ");
    }
    buf_add(out, value_str(trace_at(trace, visit)->name));
}

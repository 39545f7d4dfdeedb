/* Finding the visit to go back to: by its name, or as the cause of a failure. */
#include "asl/reach.h"
#include "engine/recovery/trace.h"
#include "json/set.h"

enum { CANDIDATES_SHOWN = 10 };

static const struct state *state_of(const struct trace *trace, const struct machine *machine, uint32_t visit)
{
    return machine_find_state(machine, value_str(trace_at(trace, visit)->name));
}

/* Whether the visits after the exit, up to `last`, came back to where the state leads when it succeeds. */
static bool has_rejoined(const struct trace *trace, const struct machine *machine, uint32_t exit,
                         uint32_t last)
{
    const struct state *caught = state_of(trace, machine, trace_at(trace, exit)->link);
    bool *is_usual = mem_zeroed(machine->state_count, sizeof *is_usual), has = false;
    reach_from(caught ? caught->way_out.next : NULL, BY_TRANSITIONS, is_usual);
    for (uint32_t passed = trace_exit_before(trace, last); passed != exit;
         passed = trace_exit_before(trace, trace_at(trace, passed)->link)) {
        const struct state *state = state_of(trace, machine, trace_at(trace, passed)->link);
        has |= state && is_usual[state->index];
    }
    free(is_usual);
    return has;
}

/* Finds the earliest catch in the visit's scope that led to its failure. Errors that were handled for good do
 * not count. */
static uint32_t catch_before(const struct trace *trace, const struct machine *machine, uint32_t visit)
{
    uint32_t found = 0;
    for (uint32_t exit = trace_exit_before(trace, visit); exit;
         exit = trace_exit_before(trace, trace_at(trace, exit)->link)) {
        if (!trace_at(trace, exit)->culprit)
            continue;
        const struct state *handler = machine_find_state(machine, value_str(trace_at(trace, exit)->next));
        bool leads_here = (handler && state_leads_only_to_fail(machine, handler)) ||
                          (!found && trace_at(trace, visit)->state_type == STATE_FAIL &&
                           !has_rejoined(trace, machine, exit, visit));
        if (!leads_here)
            break;
        found = exit;
    }
    return found;
}

uint32_t trace_cause(const struct trace *trace, const struct machine *machine, uint32_t failed,
                     uint32_t *caught)
{
    *caught = 0;
    for (uint32_t visit = failed; visit;) {
        uint32_t exit = catch_before(trace, machine, visit);
        if (exit) {
            *caught = exit;
            visit = failed = trace_at(trace, exit)->culprit;
        } else {
            visit = trace_owner(trace, visit);
        }
    }
    return failed;
}

static struct value *place_of(const struct trace *trace, uint32_t visit)
{
    struct buf text = {0};
    trace_write_place(&text, trace, visit);
    return value_take_text(&text);
}

static void list_candidates(struct buf *out, struct str wanted, const struct value *places)
{
    buf_printf(out, "The state '%.*s' was entered in %u places. Give one of these instead, the latest first:",
               STR_ARG(wanted), places->count);
    for (size_t i = 0; i < places->count && i < CANDIDATES_SHOWN; i++)
        buf_printf(out, "%s '%s'", i ? "," : "", value_str(value_at(places, i)).data);
    if (places->count > CANDIDATES_SHOWN)
        buf_printf(out, " and %u more", places->count - CANDIDATES_SHOWN);
}

static uint32_t latest_visit(const struct trace *trace, struct str name)
{
    struct value *key = value_string(name);
    ptrdiff_t position = value_set_find(&trace->names, key);
    value_release(key);
    return position < 0 ? 0 : trace->latest_visits.items[position];
}

static uint32_t find_by_name(const struct trace *trace, struct str wanted, struct buf *refusal)
{
    struct value_set seen = {0};
    struct array_builder found = {0};
    uint32_t latest = latest_visit(trace, wanted);
    for (uint32_t id = latest; id; id = trace_at(trace, id)->namesake) {
        struct value *place = place_of(trace, id);
        if (value_set_add(&seen, place))
            array_add(&found, place);
        else
            value_release(place);
    }
    value_set_free(&seen);
    struct value *places = array_finish(&found);
    if (places->count > 1)
        list_candidates(refusal, wanted, places);
    value_release(places);
    return refusal->len ? 0 : latest;
}

static uint32_t find_by_place(const struct trace *trace, struct str wanted)
{
    for (uint32_t id = (uint32_t)trace->entries.count; id; id--) {
        if (!trace_at(trace, id)->name || !str_ends_with(wanted, value_str(trace_at(trace, id)->name)))
            continue;
        struct value *place = place_of(trace, id);
        bool matches = str_equal(value_str(place), wanted);
        value_release(place);
        if (matches)
            return id;
    }
    int64_t id;
    bool is_id =
        str_drop_prefix(&wanted, STR("#")) && str_to_integer(wanted, &id) && id > 0 && id <= UINT32_MAX;
    return is_id && trace_at(trace, (uint32_t)id)->name ? (uint32_t)id : 0;
}

uint32_t trace_find_visit(const struct trace *trace, struct str wanted, struct buf *refusal)
{
    uint32_t visit = find_by_name(trace, wanted, refusal);
    if (!visit && !refusal->len && !(visit = find_by_place(trace, wanted)))
        buf_printf(refusal, "The execution never entered a state '%.*s'", STR_ARG(wanted));
    return visit;
}

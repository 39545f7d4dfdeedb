#include "engine/recovery/report.h"

#include "engine/map_run/map_run.h"
#include "engine/recovery/changes.h"
#include "engine/recovery/fates.h"
#include "engine/recovery/marks.h"
#include "engine/recovery/rebuild.h"

#include <math.h>

enum { RESUMED_SHOWN = 100, NAMES_SHOWN = 8 };

void descendant_release(const struct descendant *descendant)
{
    value_release(descendant->arn);
    value_release(descendant->name);
    value_release(descendant->place);
}

/* Takes over the key. */
static void tally_add(struct tally *tally, struct value *key, double count, bool is_estimate)
{
    if (value_set_add(&tally->keys, key))
        *VECTOR_PUSH(&tally->entries) = (struct tally_entry){.key = value_retain(key)};
    struct tally_entry *entry = &tally->entries.items[value_set_find(&tally->keys, key)];
    entry->count += count;
    entry->is_estimate |= is_estimate;
    value_release(key);
}

static void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->entries.count; i++)
        value_release(tally->entries.items[i].key);
    free(tally->entries.items);
    value_set_free(&tally->keys);
}

void report_free(struct plan_report *report)
{
    for (size_t fate = 0; fate < COUNT_OF(report->finished); fate++)
        tally_free(&report->finished[fate]);
    tally_free(&report->resumed);
    tally_free(&report->newly_run);
    tally_free(&report->on_error);
    tally_free(&report->outdated);
    value_release(report->named);
    value_release(report->first_kept);
    value_release(report->running_child);
    *report = (struct plan_report){0};
}

static struct value *state_key(struct report_scope scope, const struct value *name, enum state_type type)
{
    return OBJECT({"name", value_retain(name)}, {"type", value_string(str_of(state_type_name(type)))},
                  {"machine", value_retain(scope.machine)});
}

static struct value *with_more(struct value *key, struct value *more)
{
    value_replace(&key, value_merged(key, more));
    value_release(more);
    return key;
}

static void add_visit(struct plan_report *report, struct report_scope scope, const struct trace_entry *visit,
                      enum fate fate)
{
    tally_add(&report->finished[fate], state_key(scope, visit->name, visit->state_type), scope.weight,
              scope.weight != 1);
}

static struct value *place_of_visit(struct report_scope scope, const struct trace *trace, uint32_t visit)
{
    struct buf place = {0};
    buf_add(&place, value_str(scope.place));
    trace_write_place(&place, trace, visit);
    return value_take_text(&place);
}

static void add_descendant(struct descendants *descendants, struct report_scope scope, struct trace *trace,
                           uint32_t visit, enum fate fate)
{
    const struct trace_entry *entry = trace_at(trace, visit);
    bool is_map_run = entry->state_type == STATE_MAP;
    struct value *result = entry->has_unawaited_child && entry->result ? visit_result(trace, visit) : NULL;
    struct value *arn = !entry->submitted ? value_retain(value_field(result, "ExecutionArn"))
                        : is_map_run      ? trace_detail(trace, entry->submitted, 0)
                                          : visit_child_arn(trace, visit);
    value_release(result);
    if (arn)
        *VECTOR_PUSH(&descendants->list) = (struct descendant){
            arn, value_retain(entry->name), place_of_visit(scope, trace, visit), fate, is_map_run};
}

/* A Task that was stopped as it began to resume its child holds that child, though no event names it yet. */
static void add_unrecorded_children(struct descendants *descendants, struct report_scope scope,
                                    const struct trace *trace, const struct execution *execution,
                                    const struct fates *fates)
{
    for (const struct frame *frame = execution->frames.root; frame; frame = frame_walk_next(frame)) {
        uint32_t visit = frame_visit(trace, frame);
        uint8_t fate = fates->by_visit[visit];
        if (frame->held[FRAME_CHILD] && !trace_at(trace, visit)->submitted && fate != FATE_NONE &&
            fate != FATE_KEPT)
            *VECTOR_PUSH(&descendants->list) =
                (struct descendant){value_retain(frame->held[FRAME_CHILD]), value_retain(frame->state->name),
                                    place_of_visit(scope, trace, visit), fate, false};
    }
}

bool report_add_left(struct plan_report *report, struct report_scope scope, struct trace *trace,
                     enum fate fate, struct descendants *descendants)
{
    for (uint32_t id = 1; id <= trace->entries.count; id++)
        add_descendant(descendants, scope, trace, id, fate);
    for (uint32_t id = 1; !trace->has_failed && id <= trace->entries.count; id++) {
        if (trace_at(trace, id)->result)
            add_visit(report, scope, trace_at(trace, id), fate);
    }
    return !trace->has_failed;
}

void report_add_estimate(struct plan_report *report, struct report_scope scope, const struct value *name,
                         enum fate fate, double count)
{
    struct value *key = state_key(scope, name, STATE_TASK);
    bool is_known = value_set_find(&report->finished[fate].keys, key) >= 0;
    tally_add(&report->finished[fate], key, is_known ? 0 : count * scope.weight, true);
}

static void add_resumed(struct plan_report *report, struct report_scope scope, struct value *key,
                        struct value *place, const char *how, struct value *items)
{
    tally_add(&report->resumed,
              with_more(key, OBJECT({"place", place}, {"how", value_string(str_of(how))}, {"items", items})),
              scope.weight, false);
}

void report_add_map_run(struct plan_report *report, struct report_scope scope, const struct descendant *run,
                        const struct map_run *state)
{
    const struct run_counts *items = &state->items;
    int64_t kept = items->by_status[STATUS_SUCCEEDED], begun = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        begun += items->by_status[status];
    add_resumed(report, scope, state_key(scope, run->name, STATE_MAP), value_retain(run->place), "mapRun",
                OBJECT({"kept", value_integer(kept)}, {"resumed", value_integer(begun - kept)},
                       {"new", value_integer(items->total - begun)}));
}

static const char *resumption_of(const struct recovery_plan *plan, const struct recovery *recovery,
                                 const struct frame *frame)
{
    if (frame == plan->target && recovery->skip)
        return "skip";
    if (frame->held[FRAME_RESULT] || (frame == plan->target && plan->result))
        return "output";
    return frame->held[FRAME_CHILD_REDRIVE] ? "child" : frame->branches ? "branches" : "run";
}

/* A Map Run that resumes is added with its descendant. */
static void add_open_states(struct plan_report *report, struct report_scope scope,
                            const struct recovery_plan *plan, const struct recovery *recovery)
{
    for (const struct frame *frame = plan->frames.root; frame; frame = frame_walk_next(frame)) {
        if (!TAILQ_EMPTY(&frame->children) ||
            (frame->state->distribution && frame->held[FRAME_CHILD_REDRIVE]))
            continue;
        struct buf place = {0};
        buf_add(&place, value_str(scope.place));
        frame_write_place(&place, frame);
        add_resumed(report, scope, state_key(scope, frame->state->name, frame->state->type),
                    value_take_text(&place), resumption_of(plan, recovery, frame), NULL);
        report->leaves_child |= frame->held[FRAME_CHILD] && resource_has_job(&frame->state->resource) &&
                                !recovery->redrives_children;
    }
}

static void add_states_ahead(struct plan_report *report, struct report_scope scope,
                             const struct machine *machine, const struct fates *fates)
{
    for (size_t i = 0; i < machine->state_count; i++) {
        if (!fates->is_open[i] && fates->is_ahead_on_error[i])
            tally_add(fates->is_ahead[i] ? &report->newly_run : &report->on_error,
                      state_key(scope, machine->states[i]->name, machine->states[i]->type), 0, false);
    }
}

static void add_if_outdated(struct plan_report *report, struct report_scope scope, const struct machine *old,
                            const struct machine *new, const struct trace_entry *visit)
{
    struct str name = value_str(visit->name);
    struct value *fields = changed_fields(machine_find_state(old, name), machine_find_state(new, name));
    if (fields)
        tally_add(&report->outdated,
                  with_more(state_key(scope, visit->name, visit->state_type), OBJECT({"fields", fields})), 0,
                  false);
}

/* A state whose error was caught did not finish, unless it is a Task whose call had succeeded. */
static void add_finished(struct plan_report *report, struct report_scope scope,
                         const struct recovery_plan *plan, const struct execution *execution,
                         const struct recovery *recovery, uint32_t id, enum fate fate)
{
    const struct trace *trace = recovery->trace;
    const struct trace_entry *visit = trace_at(trace, id);
    bool has_exited = trace_is_closed(trace, id) && !trace_at(trace, visit->exited)->culprit;
    report->drops_result |= fate == FATE_AGAIN && !has_exited && !recovery->machine && !recovery->from &&
                            (visit->result || visit->has_run_succeeded);
    if (fate == FATE_KEPT ? !has_exited || id == plan->visit : !has_exited && !visit->result)
        return;
    add_visit(report, scope, visit, fate);
    if (fate == FATE_KEPT && recovery->machine)
        add_if_outdated(report, scope, execution->workflow->machine, recovery->machine, visit);
    if (fate == FATE_KEPT && visit->result && !scope.place && !report->first_kept)
        report->first_kept = place_of_visit(scope, trace, id);
    if (recovery->from && id == plan->visit && visit->result) {
        report->named = value_retain(visit->name);
    }
}

bool report_add_plan(struct plan_report *report, struct report_scope scope, const struct recovery_plan *plan,
                     const struct execution *execution, const struct recovery *recovery,
                     struct descendants *descendants)
{
    struct trace *trace = recovery->trace;
    struct fates fates = fates_of(plan, execution, recovery);
    for (uint32_t id = 1; id <= trace->entries.count; id++) {
        bool is_skipped = recovery->skip && id == plan->visit; /* its child may still be running */
        if (is_skipped || (fates.by_visit[id] != FATE_KEPT && fates.by_visit[id] != FATE_NONE))
            add_descendant(descendants, scope, trace, id, fates.by_visit[id]);
    }
    add_unrecorded_children(descendants, scope, trace, execution, &fates);
    if (!trace->has_failed) {
        for (uint32_t id = 1; id <= trace->entries.count; id++) {
            if (fates.by_visit[id] < FATE_RESUMED)
                add_finished(report, scope, plan, execution, recovery, id, fates.by_visit[id]);
        }
        add_open_states(report, scope, plan, recovery);
        if (!execution->workflow->map) /* the Map's execution has named the states of its ItemProcessor */
            add_states_ahead(report, scope,
                             recovery->machine ? recovery->machine : execution->workflow->machine, &fates);
    }
    fates_free(&fates);
    return !trace->has_failed;
}

static bool is_unasked_call(const struct plan_report *report, const struct tally_entry *entry, enum fate fate)
{
    bool is_named = fate == FATE_AGAIN && report->named && !value_field(entry->key, "machine") &&
                    value_equal(value_field(entry->key, "name"), report->named);
    return str_is(value_field_str(entry->key, "type"), "Task") && !(is_named && entry->count <= 1);
}

/* Appends "A, B and C", and returns how many Tasks there are. */
static size_t name_calls(struct buf *out, const struct plan_report *report, enum fate fate)
{
    const struct tally *tally = &report->finished[fate];
    size_t total = 0, shown = 0;
    for (size_t i = 0; i < tally->entries.count; i++)
        total += is_unasked_call(report, &tally->entries.items[i], fate);
    for (size_t i = 0; i < tally->entries.count && shown < NAMES_SHOWN; i++) {
        if (!is_unasked_call(report, &tally->entries.items[i], fate))
            continue;
        shown++;
        buf_add_text(out, shown == 1 ? "" : shown == total ? " and " : ", ");
        buf_add(out, value_field_str(tally->entries.items[i].key, "name"));
    }
    if (shown < total)
        buf_printf(out, " and %zu more", total - shown);
    return total;
}

bool report_repeats_calls(const struct plan_report *report)
{
    struct buf names = {0};
    size_t count = name_calls(&names, report, FATE_AGAIN);
    buf_free(&names);
    return count > 0;
}

static struct value *advice_for(const struct plan_report *report, bool repeats)
{
    struct value *instead = repeats && report->leaves_child && !report->has_lost_child
                                ? OBJECT({"children", value_boolean(true)})
                            : repeats && report->drops_result ? OBJECT({"definition", value_boolean(true)})
                            : !repeats && report->first_kept && !report->named
                                ? OBJECT({"from", value_retain(report->first_kept)})
                                : NULL;
    const char *advice =
        value_field(instead, "children") ? "Resuming the nested execution keeps its finished work."
        : value_field(instead, "definition")
            ? "Only the handling of a result failed, and a corrected definition keeps that result."
            : "If that undid work which the plan keeps, go back to that work instead.";
    return instead ? OBJECT({"advice", value_string(str_of(advice))}, {"instead", instead}) : NULL;
}

struct value *report_consent(const struct plan_report *report)
{
    struct buf again = {0}, passed = {0}, message = {0};
    size_t repeats = name_calls(&again, report, FATE_AGAIN),
           passes = name_calls(&passed, report, FATE_PASSED_OVER);
    if (repeats)
        buf_printf(&message, "This would call %s again, though %s already finished.", buf_text(&again),
                   repeats == 1 ? "it has" : "they have");
    if (passes)
        buf_printf(&message, "%sThis would pass over %s, which already ran and will not be undone.",
                   repeats ? " " : "", buf_text(&passed));
    if (report->running_child)
        buf_printf(&message, "%sThe nested execution of %s is still running, and would go on by itself.",
                   message.len ? " " : "", value_str(report->running_child).data);
    if (report->is_first_after_import)
        buf_printf(&message,
                   "%sThis execution was imported. The original can still be redriven on AWS, for 14 days "
                   "after it ended, and that would do the same work again.",
                   message.len ? " " : "");
    buf_free(&again);
    buf_free(&passed);
    return message.len ? with_more(OBJECT({"message", value_take_text(&message)}),
                                   repeats || passes ? advice_for(report, repeats) : NULL)
                       : NULL;
}

/* Entries get their count if it is at least `least_shown`. Those that `except` has are left out. */
static struct value *write_tally(const struct tally *tally, double least_shown, size_t limit,
                                 const struct tally *except)
{
    struct array_builder entries = {0};
    for (size_t i = 0; i < tally->entries.count && i < limit; i++) {
        const struct tally_entry *entry = &tally->entries.items[i];
        if (!except || value_set_find(&except->keys, entry->key) < 0)
            array_add(&entries, with_more(value_retain(entry->key),
                                          OBJECT({"count", entry->count >= least_shown
                                                               ? value_integer(llround(entry->count))
                                                               : NULL},
                                                 {"isEstimate", value_flag(entry->is_estimate)})));
    }
    return array_finish(&entries);
}

struct value *report_write(const struct plan_report *report)
{
    const struct tally *finished = report->finished;
    return OBJECT({"resumed", write_tally(&report->resumed, 2, RESUMED_SHOWN, NULL)},
                  {"resumedCount", value_integer((int64_t)report->resumed.entries.count)},
                  {"kept", write_tally(&finished[FATE_KEPT], 0, SIZE_MAX, NULL)},
                  {"runAgain", write_tally(&finished[FATE_AGAIN], 0, SIZE_MAX, NULL)},
                  {"passedOver", write_tally(&finished[FATE_PASSED_OVER], 0, SIZE_MAX, NULL)},
                  {"newlyRun", write_tally(&report->newly_run, 1, SIZE_MAX, &finished[FATE_AGAIN])},
                  {"onError", write_tally(&report->on_error, 1, SIZE_MAX, NULL)},
                  {"outdated", write_tally(&report->outdated, 1, SIZE_MAX, NULL)});
}

#include "engine/recovery/rebuild.h"

#include "engine/map_run/map_run.h"

#define NO_SCOPE UINT32_MAX

static bool refuse(struct rebuilder *rebuilder, struct str name, const char *complaint)
{
    if (!rebuilder->plan->refusal.len)
        buf_printf(&rebuilder->plan->refusal, "The definition does not fit: the state '%.*s' %s",
                   STR_ARG(name), complaint);
    return false;
}

static bool is_in_scope(const struct rebuilder *rebuilder, const struct state *state,
                        const struct frame *parent, uint32_t index)
{
    const struct state *outer = rebuilder->execution->workflow->map;
    const struct state *owner = parent  ? parent->state
                                : outer ? machine_find_state(rebuilder->machine, value_str(outer->name))
                                        : NULL;
    return state->owner == owner &&
           (!owner || state->neighbours == owner->branches[owner->type == STATE_MAP ? 0 : index]->neighbours);
}

/* Takes over the input. NULL if the state does not fit, or the input could not be read. */
static struct frame *add_frame(struct rebuilder *rebuilder, struct frame *parent, uint32_t index,
                               const struct value *name, struct value *input)
{
    const struct state *state = machine_find_state(rebuilder->machine, value_str(name));
    if (!input || !(state || refuse(rebuilder, value_str(name), "is gone")) ||
        !(is_in_scope(rebuilder, state, parent, index) ||
          refuse(rebuilder, value_str(name), "is in another branch"))) {
        value_release(input);
        return NULL;
    }
    struct frame *frame = frame_new(&rebuilder->plan->frames, parent, index, state, input);
    frame->frozen = true;
    frame_changed(&rebuilder->plan->frames, frame);
    return frame;
}

static bool check_type(struct rebuilder *rebuilder, const struct frame *frame, enum state_type type)
{
    return frame->state->type == type ||
           refuse(rebuilder, value_str(frame->state->name), "is of another type");
}

static bool add_branches(struct rebuilder *rebuilder, struct frame *frame, struct branches plan)
{
    struct str name = value_str(frame->state->name);
    if (frame->state->distribution)
        return refuse(rebuilder, name, "is of another type");
    if (frame->state->type == STATE_PARALLEL && frame->state->branch_count != plan.total)
        return refuse(rebuilder, name, "has another number of branches");
    frame->branches = NEW(struct branches);
    *frame->branches = (struct branches){.total = plan.total,
                                         .started = plan.started,
                                         .concurrency = plan.concurrency,
                                         .started_event = plan.started_event};
    return true;
}

/* A Map Run's ARN and its children's ARNs must not change under a new definition. */
static bool check_map_run(struct rebuilder *rebuilder, struct frame *frame)
{
    const struct state *before =
        machine_find_state(rebuilder->execution->workflow->machine, value_str(frame->state->name));
    const struct distribution *now = frame->state->distribution, *then = before ? before->distribution : NULL;
    if (!now || !then || now->has_express_children != then->has_express_children)
        return refuse(rebuilder, value_str(frame->state->name), "is of another type");
    return str_equal(value_str(now->label), value_str(then->label)) ||
           refuse(rebuilder, value_str(frame->state->name), "has another Label");
}

/* Copies a frame and all below it, except the scope `omitted`. */
static struct frame *copy(struct rebuilder *rebuilder, const struct frame *old, struct frame *parent,
                          uint32_t omitted)
{
    struct frame *frame =
        add_frame(rebuilder, parent, old->index, old->state->name, value_retain(old->held[FRAME_INPUT]));
    if (!frame || (old->phase != PHASE_ENTERING && !check_type(rebuilder, frame, old->state->type)))
        return NULL;
    frame->phase = old->phase == PHASE_ENTERING ? PHASE_ENTERING : PHASE_STARTING;
    frame->entered_event = old->entered_event;
    frame->entered_ms = old->entered_ms;
    frame->last_event = old->last_event;
    frame->child_id = old->child_id;
    for (enum frame_value i = 0; i < FRAME_VALUE_COUNT; i++)
        frame_hold(frame, i, value_retain(old->held[i]));
    if (old->variables)
        frame_assign(&rebuilder->plan->frames, frame, old->variables);
    if (old->state->distribution && old->child_id)
        return check_map_run(rebuilder, frame) ? frame : NULL;
    if (!old->branches)
        return frame;
    if (!add_branches(rebuilder, frame, *old->branches))
        return NULL;
    for (size_t i = 0; i < old->branches->finished.count; i++) {
        const struct branch_result *result = &old->branches->finished.items[i];
        if (result->index != omitted)
            branches_add_result(frame->branches, result->index, value_retain(result->output));
    }
    const struct frame *child;
    TAILQ_FOREACH (child, &old->children, siblings) {
        if (child->index != omitted && !copy(rebuilder, child, frame, NO_SCOPE))
            return NULL;
    }
    return frame;
}

/* Gives the frame all that its scope had assigned by this exit. */
static void restore_variables(struct rebuilder *rebuilder, struct frame *frame, uint32_t exit)
{
    struct trace *trace = rebuilder->trace;
    struct value *variables = NULL;
    for (exit = trace_assigning(trace, exit); exit; exit = trace_at(trace, exit)->earlier_assigning) {
        struct value *older = trace_detail(trace, exit, EXIT_ASSIGNED);
        if (!value_has_keys_of(variables, older))
            value_replace(&variables, value_merged(older, variables));
        value_release(older);
    }
    if (variables)
        frame_assign(&rebuilder->plan->frames, frame, variables);
    value_release(variables);
}

/* Adds a frame as it was just before the visit. */
static struct frame *add_before(struct rebuilder *rebuilder, struct frame *parent, uint32_t visit)
{
    const struct trace_entry *entry = trace_at(rebuilder->trace, visit);
    struct frame *frame =
        add_frame(rebuilder, parent, entry->index, entry->name, trace_detail(rebuilder->trace, visit, 1));
    if (!frame || !check_type(rebuilder, frame, entry->state_type))
        return NULL;
    frame->last_event = entry->previous;
    restore_variables(rebuilder, frame, trace_exit_before(rebuilder->trace, visit));
    return frame;
}

static bool add_after(struct rebuilder *rebuilder, struct frame *parent, uint32_t visit)
{
    const struct trace_entry *entry = trace_at(rebuilder->trace, visit),
                             *exit = trace_at(rebuilder->trace, entry->exited);
    const struct state *left = machine_find_state(rebuilder->machine, value_str(entry->name));
    const struct value *next = exit->next                   ? exit->next
                               : left && left->way_out.next ? left->way_out.next->name
                                                            : NULL;
    if (!next && !exit->ends_scope)
        return refuse(rebuilder, value_str(entry->name), left ? "no longer has a Next" : "is gone");
    struct value *output = trace_detail(rebuilder->trace, entry->exited, 1);
    if (exit->ends_scope) {
        if (output)
            branches_add_result(parent->branches, entry->index, output);
        return output != NULL;
    }
    struct frame *frame = add_frame(rebuilder, parent, entry->index, next, output);
    if (frame) {
        frame->last_event = entry->exited;
        restore_variables(rebuilder, frame, entry->exited);
    }
    return frame != NULL;
}

static struct frame *reopen(struct rebuilder *rebuilder, struct frame *parent, uint32_t visit,
                            uint32_t attempt, uint32_t omitted);

/* `point` is where the scope last stood. */
static bool add_scope(struct rebuilder *rebuilder, struct frame *parent, uint32_t index, uint32_t point)
{
    struct trace *trace = rebuilder->trace;
    if (trace_at(trace, point)->name)
        return trace_is_closed(trace, point)
                   ? add_after(rebuilder, parent, point)
                   : reopen(rebuilder, parent, point, trace_at(trace, point)->inner_attempt, NO_SCOPE) !=
                         NULL;
    struct frame *frame = add_frame(
        rebuilder, parent, index, parent->state->branches[point ? 0 : index]->name,
        point ? trace_detail(trace, point, ITERATION_INPUT) : value_retain(parent->held[FRAME_ARGUMENTS]));
    if (frame)
        frame->last_event = point ? point : parent->branches->started_event;
    return frame != NULL;
}

static uint32_t number_in(struct trace *trace, uint32_t id, size_t position)
{
    struct value *detail = trace_detail(trace, id, position);
    uint32_t number = (uint32_t)value_integer_or(detail, 0);
    value_release(detail);
    return number;
}

static bool reopen_branches(struct rebuilder *rebuilder, struct frame *frame, uint32_t attempt,
                            uint32_t omitted)
{
    struct trace *trace = rebuilder->trace;
    frame_hold(frame, FRAME_ITEMS, trace_detail(trace, attempt, STARTED_ITEMS));
    uint32_t count, *points = trace_scopes(trace, attempt, &count);
    bool added = add_branches(rebuilder, frame,
                              (struct branches){.total = number_in(trace, attempt, STARTED_LENGTH),
                                                .started = count,
                                                .concurrency = number_in(trace, attempt, STARTED_CONCURRENCY),
                                                .started_event = attempt});
    for (uint32_t index = 0; added && index < count; index++)
        added = index == omitted || add_scope(rebuilder, frame, index, points[index]);
    free(points);
    return added;
}

static bool reopen_map_run(struct rebuilder *rebuilder, struct frame *frame, uint32_t attempt,
                           uint32_t run_event)
{
    struct value *arn = trace_detail(rebuilder->trace, run_event, 0);
    const char *name = strrchr(value_str(arn).data, ':');
    uint32_t index;
    frame_hold(frame, FRAME_JOB,
               OBJECT({"arn", arn}, {"startedEvent", value_integer(attempt)},
                      {"redriveCount", trace_detail(rebuilder->trace, run_event, 1)}));
    return name && map_name_read(rebuilder->rules, str_of(name + 1), &frame->child_id, &index) &&
           check_map_run(rebuilder, frame);
}

struct value *visit_result(struct trace *trace, uint32_t visit)
{
    uint32_t event = trace_at(trace, visit)->result;
    return trace_detail(trace, event, trace_at(trace, event)->type == EVENT_SERVICE_SUCCEEDED ? 2 : 0);
}

struct value *visit_child_arn(struct trace *trace, uint32_t visit)
{
    uint32_t event = trace_at(trace, visit)->submitted;
    struct value *service = trace_detail(trace, event, 0),
                 *response = str_is(value_str(service), "states") ? trace_detail(trace, event, 2) : NULL;
    struct value *arn = value_retain(value_field(response, "ExecutionArn"));
    value_release(response);
    value_release(service);
    return arn;
}

/* Makes the visit an open state again, with what that attempt of it had done. */
static struct frame *reopen(struct rebuilder *rebuilder, struct frame *parent, uint32_t visit,
                            uint32_t attempt, uint32_t omitted)
{
    struct trace *trace = rebuilder->trace;
    struct frame *frame = add_before(rebuilder, parent, visit);
    if (!frame)
        return NULL;
    frame->phase = PHASE_STARTING;
    frame->entered_event = visit;
    frame->entered_ms = trace_at(trace, visit)->time_ms;
    frame_hold(frame, FRAME_RESULT, visit_result(trace, visit));
    frame_hold(frame, FRAME_CHILD, visit_child_arn(trace, visit));
    frame_hold(frame, FRAME_ARGUMENTS, trace_detail(trace, attempt, STARTED_ARGUMENTS));
    if (attempt && trace_at(trace, visit)->submitted)
        return reopen_map_run(rebuilder, frame, attempt, trace_at(trace, visit)->submitted) ? frame : NULL;
    /* A Distributed Map that never began its run has no concurrency here. */
    bool has_branches = attempt && number_in(trace, attempt, STARTED_CONCURRENCY);
    return !has_branches || reopen_branches(rebuilder, frame, attempt, omitted) ? frame : NULL;
}

static const struct frame *child_at(const struct frame *parent, uint32_t index)
{
    const struct frame *child = parent ? TAILQ_FIRST(&parent->children) : NULL;
    while (child && child->index != index)
        child = TAILQ_NEXT(child, siblings);
    return child;
}

static void put_in_order(struct frame *frame)
{
    struct frame *later = TAILQ_FIRST(&frame->parent->children);
    while (later->index < frame->index)
        later = TAILQ_NEXT(later, siblings);
    if (later == frame)
        return;
    TAILQ_REMOVE(&frame->parent->children, frame, siblings);
    TAILQ_INSERT_BEFORE(later, frame, siblings);
}

/* Opens the visit and all that enclose it. `inner` is the next on the way in, or 0. `old` is set to the frame
 * in which the same is still open, if there is one. */
static struct frame *open_path(struct rebuilder *rebuilder, uint32_t visit, uint32_t inner,
                               const struct frame **old)
{
    const struct trace *trace = rebuilder->trace;
    uint32_t owner = trace_owner(trace, visit),
             attempt = inner ? trace_at(trace, inner)->attempt : trace_at(trace, visit)->inner_attempt;
    struct frame *parent = owner ? open_path(rebuilder, owner, visit, old) : NULL;
    if (owner && !parent)
        return NULL;
    const struct frame *same =
        owner ? child_at(*old, trace_at(trace, visit)->index) : rebuilder->execution->frames.root;
    bool is_open = same && same->phase != PHASE_ENTERING && same->entered_event == visit &&
                   (!inner || (same->branches && same->branches->started_event == attempt));
    *old = is_open ? same : NULL;
    uint32_t omitted = inner ? trace_at(trace, inner)->index : NO_SCOPE;
    struct frame *frame = !inner && rebuilder->reenters ? add_before(rebuilder, parent, visit)
                          : is_open                     ? copy(rebuilder, same, parent, omitted)
                                                        : reopen(rebuilder, parent, visit, attempt, omitted);
    if (frame && parent)
        put_in_order(frame);
    return frame;
}

bool rebuild(struct rebuilder *rebuilder, uint32_t visit)
{
    const struct frame *old = NULL;
    if (visit)
        return (rebuilder->plan->target = open_path(rebuilder, visit, 0, &old)) != NULL;
    return copy(rebuilder, rebuilder->execution->frames.root, NULL, NO_SCOPE) != NULL;
}

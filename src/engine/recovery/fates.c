#include "engine/recovery/fates.h"

#include "asl/reach.h"
#include "engine/recovery/marks.h"

#include <xxhash.h>

/* Marks the states that can run from here on, apart from the open state itself. */
static void reach_ahead(const struct frame *frame, const struct state *state, unsigned ways, bool *ahead)
{
    reach_from(state->way_out.next, ways, ahead);
    for (size_t i = 0; i < state->rule_count; i++)
        reach_from(state->rules[i].way_out.next, ways, ahead);
    for (size_t i = 0; ways & BY_CATCHERS && i < state->catcher_count; i++)
        reach_from(state->catchers[i].way_out.next, ways, ahead);
    bool may_retry = ways & BY_CATCHERS && state->retrier_count;
    bool starts_branches =
        !frame->held[FRAME_RESULT] && (!frame->branches || frame->branches->started < frame->branches->total);
    for (size_t i = 0; (starts_branches || may_retry) && i < state->branch_count; i++)
        reach_from(state->branches[i], ways, ahead);
}

static uint32_t last_rewind(struct trace *trace)
{
    for (uint32_t id = (uint32_t)trace->entries.count; id; id--) {
        if (trace_at(trace, id)->type != EVENT_EXECUTION_REDRIVEN)
            continue;
        struct value *note = trace_detail(trace, id, 1);
        bool may_rewind = value_field(note, "from") || value_field(note, "fromCause");
        value_release(note);
        if (may_rewind)
            return id;
    }
    return 0;
}

static struct value *place_key(const struct trace *trace, uint32_t visit)
{
    struct str name = value_str(trace_at(trace, visit)->name);
    uint64_t hash = XXH3_64bits(name.data, name.len);
    for (; visit; visit = trace_owner(trace, visit))
        hash = XXH3_64bits_withSeed(&trace_at(trace, visit)->index, sizeof(uint32_t), hash);
    return value_integer((int64_t)(hash >> 12));
}

static bool was_retried(const struct trace *trace, uint32_t visit)
{
    uint32_t owner = trace_owner(trace, visit);
    return owner && (trace_at(trace, owner)->inner_attempt != trace_at(trace, visit)->attempt ||
                     was_retried(trace, owner));
}

/* Marks the Tasks that an earlier rewind passed over, unless the same Task has finished in that place since.
 */
static void mark_passed_earlier(bool *marks, struct trace *trace)
{
    uint32_t rewind = last_rewind(trace);
    struct value_set places = {0};
    struct array_builder keys = {0};
    for (uint32_t id = rewind ? (uint32_t)trace->entries.count : 0; id; id--) {
        if (!trace_at(trace, id)->result)
            continue;
        struct value *key = place_key(trace, id);
        array_add(&keys, key);
        marks[id] |= value_set_add(&places, key) && id < rewind && !was_retried(trace, id);
    }
    value_set_free(&places);
    array_discard(&keys);
}

/* A finished state is not kept if the new definition leads back to it and the old one did not. */
static void mark_newly_ahead(struct fates *fates, const struct recovery_plan *plan, const struct machine *old,
                             const struct recovery *recovery, unsigned ways)
{
    const bool *is_ahead = ways & BY_CATCHERS ? fates->is_ahead_on_error : fates->is_ahead;
    bool *was_ahead = mem_zeroed(old->state_count, sizeof *was_ahead);
    for (const struct frame *frame = plan->frames.root; frame; frame = frame_walk_next(frame)) {
        const struct state *then = machine_find_state(old, value_str(frame->state->name));
        if (then)
            reach_ahead(frame, then, ways, was_ahead);
    }
    for (uint32_t id = 1; id <= recovery->trace->entries.count; id++) {
        if (fates->by_visit[id] != FATE_KEPT)
            continue;
        struct str name = value_str(trace_at(recovery->trace, id)->name);
        const struct state *then = machine_find_state(old, name),
                           *now = machine_find_state(recovery->machine, name);
        if (now && is_ahead[now->index] && !(then && was_ahead[then->index]))
            fates->by_visit[id] = FATE_AGAIN;
    }
    free(was_ahead);
}

static enum fate fate_of_open(const struct recovery_plan *plan, const struct frame *frame)
{
    if (frame->held[FRAME_RESULT] || (frame == plan->target && plan->result))
        return FATE_KEPT;
    return frame->held[FRAME_CHILD_REDRIVE] || frame->branches ? FATE_RESUMED : FATE_AGAIN;
}

struct fates fates_of(const struct recovery_plan *plan, const struct execution *execution,
                      const struct recovery *recovery)
{
    struct trace *trace = recovery->trace;
    const struct machine *machine = recovery->machine ? recovery->machine : execution->workflow->machine;
    size_t count = trace->entries.count + 1;
    struct fates fates = {mem_zeroed(count, 1), mem_zeroed(machine->state_count, sizeof(bool)),
                          mem_zeroed(machine->state_count, sizeof(bool)),
                          mem_zeroed(machine->state_count, sizeof(bool))};
    bool *before = mem_zeroed(count, sizeof *before), *after = mem_zeroed(count, sizeof *after);
    marks_of_tree(before, trace, &execution->frames);
    mark_passed_earlier(before, trace);
    marks_of_tree(after, trace, &plan->frames);
    for (const struct frame *frame = execution->frames.root; frame; frame = frame_walk_next(frame))
        before[frame_visit(trace, frame)] = true;
    for (const struct frame *frame = plan->frames.root; frame; frame = frame_walk_next(frame)) {
        reach_ahead(frame, frame->state, INTO_BRANCHES, fates.is_ahead);
        reach_ahead(frame, frame->state, INTO_BRANCHES | BY_CATCHERS, fates.is_ahead_on_error);
        fates.is_open[frame->state->index] = true;
    }

    fates.by_visit[0] = FATE_NONE;
    for (uint32_t id = 1; id < count; id++) {
        const struct state *state = before[id] && !after[id]
                                        ? machine_find_state(machine, value_str(trace_at(trace, id)->name))
                                        : NULL;
        bool comes_again = state && (fates.is_ahead[state->index] || fates.is_open[state->index]);
        fates.by_visit[id] = after[id]     ? FATE_KEPT
                             : !before[id] ? FATE_NONE
                             : comes_again ? FATE_AGAIN
                                           : FATE_PASSED_OVER;
    }
    if (recovery->machine) {
        mark_newly_ahead(&fates, plan, execution->workflow->machine, recovery, INTO_BRANCHES);
        mark_newly_ahead(&fates, plan, execution->workflow->machine, recovery, INTO_BRANCHES | BY_CATCHERS);
    }
    for (const struct frame *frame = plan->frames.root; frame; frame = frame_walk_next(frame)) {
        uint32_t visit = frame_visit(trace, frame);
        if (visit)
            fates.by_visit[visit] = fate_of_open(plan, frame);
    }
    /* The visit that is entered afresh goes on in the target, which may take a result or resume its child. */
    if (plan->target && plan->target->phase == PHASE_ENTERING)
        fates.by_visit[plan->visit] = fate_of_open(plan, plan->target);
    free(before);
    free(after);
    return fates;
}

void fates_free(struct fates *fates)
{
    free(fates->by_visit);
    free(fates->is_open);
    free(fates->is_ahead);
    free(fates->is_ahead_on_error);
}

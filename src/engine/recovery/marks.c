#include "engine/recovery/marks.h"

uint32_t frame_visit(const struct trace *trace, const struct frame *frame)
{
    if (frame->phase != PHASE_ENTERING)
        return frame->entered_event;
    for (uint32_t id = frame->held[FRAME_CHILD] ? (uint32_t)trace->entries.count : 0; id; id--) {
        const struct trace_entry *visit = trace_at(trace, id);
        if (visit->name && visit->previous == frame->last_event && visit->index == frame->index)
            return id;
    }
    return 0;
}

static void mark_scope(bool *marks, const struct trace *trace, uint32_t point);

static void mark_attempt(bool *marks, const struct trace *trace, uint32_t attempt)
{
    uint32_t count, *points = attempt ? trace_scopes(trace, attempt, &count) : NULL;
    for (uint32_t i = 0; attempt && i < count; i++)
        mark_scope(marks, trace, points[i]);
    free(points);
}

static void mark_chain(bool *marks, const struct trace *trace, uint32_t exit)
{
    for (uint32_t visit; exit; exit = trace_exit_before(trace, visit)) {
        visit = trace_at(trace, exit)->link;
        marks[visit] = true;
        mark_attempt(marks, trace, trace_at(trace, visit)->inner_attempt);
    }
}

static void mark_scope(bool *marks, const struct trace *trace, uint32_t point)
{
    const struct trace_entry *entry = trace_at(trace, point);
    if (trace_is_closed(trace, point)) {
        mark_chain(marks, trace, entry->exited);
    } else if (entry->name) {
        marks[point] = true;
        mark_attempt(marks, trace, entry->inner_attempt);
        mark_chain(marks, trace, trace_exit_before(trace, point));
    }
}

static void mark_frame(bool *marks, const struct trace *trace, const struct frame *frame)
{
    if (frame->phase == PHASE_ENTERING) {
        mark_chain(marks, trace,
                   event_exits_state(trace_at(trace, frame->last_event)->type) ? frame->last_event : 0);
        return;
    }
    mark_chain(marks, trace, trace_exit_before(trace, frame->entered_event));
    if (frame->held[FRAME_RESULT])
        mark_attempt(marks, trace, trace_at(trace, frame->entered_event)->inner_attempt);
    if (!frame->branches)
        return;
    uint32_t count, *points = trace_scopes(trace, frame->branches->started_event, &count);
    for (size_t i = 0; i < frame->branches->finished.count; i++)
        mark_scope(marks, trace, points[frame->branches->finished.items[i].index]);
    free(points);
}

void marks_of_tree(bool *marks, const struct trace *trace, const struct frame_tree *tree)
{
    for (const struct frame *frame = tree->root; frame; frame = frame_walk_next(frame))
        mark_frame(marks, trace, frame);
}

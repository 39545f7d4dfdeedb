/*
 * A record is, in order:
 *
 *   flags      enum record_flags
 *   opening    only in the first record: the input as it was sent, and all else that never changes
 *   events     a count; then each one's type, link, time and details
 *   status     the execution's status, dates, counters and result; and a Map Run's stage and counts
 *   frames     a count; then each one's slot and either "empty" or its contents
 *
 * A record whose events are very large is cut short after some of them, so that a page of history decodes
 * little more than it shows.
 *
 * Unless it is a snapshot, a record lists only the slots that changed, and for each only the values,
 * variables and branch results that are new. So a step costs the same in a Map of any width. States are named
 * rather than numbered, and results are stored rather than evaluated again, so a record means the same to any
 * later pawl.
 *
 * All the values of a record are one series of shared JSON (json/shared.h). It refers to no record but a
 * value record (value_records.h).
 */
#include "store/journal/record.h"

#include "engine/map_run/map_run.h"
#include "store/journal/codec.h"

#include <math.h>

#ifndef SLOTS_MAX
#define SLOTS_MAX (1 << 24)
#endif

/* This bound keeps the count of slots, and a parent's slot plus 2, under SLOTS_MAX too. */
enum { SLOT_BOUND = SLOTS_MAX - 2 };

enum { FLAGS_BOUND = RECORD_VALUE * 2, EVENT_BYTES_MAX = 128 << 10, COUNT_SIZE = 4 };

static void code_opening(struct codec *codec, struct execution *execution)
{
    code_source(codec, &execution->input_text, &execution->input);
    code_value(codec, &execution->trace_header);
    code_value(codec, &execution->mocks);
    code_u32(codec, &execution->version);
    code_value(codec, &execution->alias);
    code_value(codec, &execution->origin);
    code_u32(codec, &execution->item_count);
}

static void code_event(struct codec *codec, struct event *event, int64_t *latest_ms)
{
    event->type = (enum event_type)code_below(codec, event->type, EVENT_TYPE_COUNT);
    uint32_t distance = event->id - event->previous_id;
    code_u32(codec, &distance);
    event->previous_id = event->id - distance;
    code_u32(codec, &event->link);
    int64_t elapsed_ms = (int64_t)((uint64_t)event->time_ms - (uint64_t)*latest_ms);
    code_i64(codec, &elapsed_ms);
    event->time_ms = *latest_ms = (int64_t)((uint64_t)*latest_ms + (uint64_t)elapsed_ms);

    size_t count = EVENT_DETAILS_MAX;
    while (count && !event->details.at[count - 1])
        count--;
    count = code_below(codec, count, EVENT_DETAILS_MAX + 1);
    for (size_t i = 0; i < count; i++)
        code_value(codec, &event->details.at[i]);
}

static size_t write_events(struct codec *codec, struct outcome *outcome, size_t first)
{
    struct buf *out = codec->out;
    size_t count_at = out->len, next = first, limit = SIZE_MAX;
    buf_add(out, (struct str){(char[COUNT_SIZE]){0}, COUNT_SIZE});
    for (int64_t latest_ms = 0; next < outcome->events.count && out->len < limit; next++) {
        code_event(codec, &outcome->events.items[next], &latest_ms);
        /* The events after a large payload may well share it, so they get room of their own. */
        if (limit == SIZE_MAX && out->len - count_at >= EVENT_BYTES_MAX)
            limit = out->len + EVENT_BYTES_MAX;
    }
    /* The count is known only now, so its digits are padded to fill their room. */
    for (size_t i = 0, rest = next - first; i < COUNT_SIZE; i++, rest >>= 7)
        out->data[count_at + i] = (char)((rest & 0x7f) | (i + 1 < COUNT_SIZE ? 0x80 : 0));
    return next;
}

/* Returns how many events the record holds, though it reads only the first `limit`. */
static uint32_t read_events(struct codec *codec, struct outcome *outcome, uint32_t first_event,
                            uint32_t limit)
{
    uint32_t count = code_below(codec, 0, UINT32_MAX);
    int64_t latest_ms = 0;
    for (uint32_t i = 0; i < count && i < limit && !codec->failed; i++) {
        struct event *event = VECTOR_PUSH(&outcome->events);
        *event = (struct event){.id = first_event + i};
        code_event(codec, event, &latest_ms);
    }
    return count;
}

static void code_counts(struct codec *codec, struct run_counts *counts)
{
    code_u32(codec, &counts->total);
    code_u32(codec, &counts->written);
    for (size_t i = 0; i < STATUS_COUNT; i++) {
        code_u32(codec, &counts->by_status[i]);
        code_u32(codec, &counts->awaiting[i]);
        code_u32(codec, &counts->refused[i]);
    }
}

static void code_tolerance(struct codec *codec, struct tolerance *tolerance)
{
    tolerance->has_count = code_below(codec, tolerance->has_count, 2);
    tolerance->has_percentage = code_below(codec, tolerance->has_percentage, 2);
    code_i64(codec, &tolerance->count);
    struct value *percentage = codec->out ? value_number(tolerance->percentage) : NULL;
    code_value(codec, &percentage);
    tolerance->percentage = value_double(percentage);
    codec->failed |= !isfinite(tolerance->percentage);
    value_release(percentage);
}

static void code_run(struct codec *codec, struct map_run *run)
{
    run->stage = (enum run_stage)code_below(codec, run->stage, RUN_STAGE_COUNT);
    code_u32(codec, &run->concurrency);
    code_tolerance(codec, &run->tolerance);
    code_u32(codec, &run->first_input);
    code_u32(codec, &run->started);
    code_u32(codec, &run->next);
    code_counts(codec, &run->items);
    code_counts(codec, &run->children);
    run->ending = (enum status)code_below(codec, run->ending, STATUS_COUNT);
    run->fault_origin = (enum fault_origin)code_below(codec, run->fault_origin, FAULT_RUNTIME + 1);
    run->redrive_waits = code_below(codec, run->redrive_waits, 2);
    unsigned options = code_below(codec, run->follows_causes | (unsigned)run->redrives_children << 1, 4);
    run->follows_causes = options & 1;
    run->redrives_children = options & 2;
    code_u32(codec, &run->rounds_written);
    code_value(codec, &run->success_files);
    code_value(codec, &run->failures);
}

static void code_status(struct codec *codec, struct execution *execution, unsigned flags)
{
    execution->status = (enum status)code_below(codec, execution->status, STATUS_COUNT);
    code_i64(codec, &execution->start_ms);
    code_i64(codec, &execution->stop_ms);
    code_i64(codec, &execution->redrive_ms);
    code_u32(codec, &execution->event_count);
    code_u32(codec, &execution->attempt_count);
    code_u32(codec, &execution->redrive_count);
    code_value(codec, &execution->output);
    code_value(codec, &execution->error);
    code_value(codec, &execution->cause);
    code_value(codec, &execution->redrive_tokens);
    code_value(codec, &execution->mock_counts);
    code_u32(codec, &execution->failed_slot);
    execution->failed_oversize = code_below(codec, execution->failed_oversize, 2);
    code_value(codec, &execution->watchers);
    code_u32(codec, &execution->round);
    if (code_below(codec, execution->run != NULL, 2) && !execution->run)
        execution->run = NEW(struct map_run);
    if (execution->run)
        code_run(codec, execution->run);
    if (flags & RECORD_HAS_TURN) {
        code_value(codec, &execution->turn);
        code_i64(codec, &execution->begun_ms);
    } else {
        value_replace(&execution->turn, NULL);
        execution->begun_ms = 0;
    }
    execution->stamps_tokens = flags & RECORD_STAMPS_TOKENS;
    if (flags & RECORD_HAS_KEYS)
        code_value(codec, &execution->keys);
}

static void code_state(struct codec *codec, struct frame *frame, const struct machine *machine)
{
    struct value *name = codec->out ? value_retain(frame->state->name) : NULL;
    code_value(codec, &name);
    if (!codec->out)
        frame->state = machine_find_state(machine, value_str(name));
    codec->failed |= !frame->state;
    value_release(name);
}

static void code_retries(struct codec *codec, struct frame *frame)
{
    code_u32(codec, &frame->retry_count);
    if (!codec->out) {
        free(frame->retries);
        frame->retries =
            frame->retry_count ? mem_zeroed(frame->state->retrier_count, sizeof *frame->retries) : NULL;
    }
    for (size_t i = 0; frame->retry_count && i < frame->state->retrier_count; i++)
        code_u32(codec, &frame->retries[i]);
    frame->catcher = code_below(codec, frame->phase == PHASE_CATCHING ? frame->catcher : 0,
                                frame->phase == PHASE_CATCHING ? frame->state->catcher_count : 1);
}

static void code_branches(struct codec *codec, struct frame *frame, bool whole)
{
    bool has_branches = code_below(codec, frame->branches != NULL, 2);
    /* This counts the results that earlier records gave. A count of zero also begins a new attempt. */
    size_t known = has_branches
                       ? code_below(codec, whole || !frame->branches ? 0 : frame->branches->saved, UINT32_MAX)
                       : 0;
    if (!codec->out && !known) {
        frame_drop_branches(frame);
        frame->branches = has_branches ? NEW(struct branches) : NULL;
    }
    struct branches *branches = frame->branches;
    codec->failed |= branches ? !codec->out && known != branches->finished.count
                              : known || frame->phase == PHASE_BRANCHING;
    if (!branches)
        return;
    code_u32(codec, &branches->total);
    code_u32(codec, &branches->concurrency);
    code_u32(codec, &branches->started_event);
    uint32_t started_before = branches->started;
    branches->started = code_below(codec, branches->started, (size_t)branches->total + 1);
    for (size_t i = 0; branches->started < started_before && i < branches->finished.count; i++)
        codec->failed |= branches->finished.items[i].index >= branches->started;
    size_t count = code_below(codec, branches->finished.count, (size_t)branches->started + 1);
    codec->failed |= count < known;
    for (size_t i = known; i < count && !codec->failed; i++) {
        if (!codec->out)
            *VECTOR_PUSH(&branches->finished) = (struct branch_result){0};
        struct branch_result *result = &branches->finished.items[i];
        result->index = code_below(codec, result->index, branches->started);
        code_value(codec, &result->output);
        codec->failed |= !result->output;
        if (!codec->out && result->output)
            branches->finished_bytes += result->output->size;
    }
    if (!codec->out)
        branches->saved = branches->finished.count;
}

static void code_variables(struct codec *codec, struct frame *frame, bool whole)
{
    if (code_below(codec, whole || frame->unsaved_values == UINT32_MAX, 2)) {
        code_value(codec, &frame->variables);
    } else {
        code_value(codec, &frame->unsaved_variables);
        if (!codec->out && value_is(frame->unsaved_variables, VALUE_OBJECT))
            value_replace(&frame->variables, value_merged(frame->variables, frame->unsaved_variables));
        if (!codec->out)
            value_replace(&frame->unsaved_variables, NULL);
    }
    codec->failed |= frame->variables && frame->variables->kind != VALUE_OBJECT;
}

static void code_frame(struct codec *codec, struct frame *frame, const struct machine *machine, bool whole)
{
    code_state(codec, frame, machine);
    if (codec->failed)
        return;
    code_u32(codec, &frame->index);
    frame->phase = (enum frame_phase)code_below(codec, frame->phase, PHASE_COUNT);
    frame->frozen = code_below(codec, frame->frozen, 2);
    code_u32(codec, &frame->entered_event);
    code_u32(codec, &frame->last_event);
    code_i64(codec, &frame->entered_ms);
    code_retries(codec, frame);
    code_u32(codec, &frame->culprit_event);
    code_u32(codec, &frame->serial);
    code_u32(codec, &frame->timeout_seconds);
    code_u32(codec, &frame->heartbeat_seconds);
    code_i64(codec, &frame->deadline_ms);
    code_i64(codec, &frame->heartbeat_ms);
    code_i64(codec, &frame->poll_ms);
    code_i64(codec, &frame->child_id);
    code_i64(codec, &frame->turn);

    uint32_t all = (1U << FRAME_VALUE_COUNT) - 1;
    uint32_t listed = code_below(codec, whole ? all : frame->unsaved_values & all, all + 1);
    for (size_t i = 0; i < FRAME_VALUE_COUNT; i++) {
        if (listed & 1U << i)
            code_value(codec, &frame->held[i]);
    }
    code_variables(codec, frame, whole);
    code_branches(codec, frame, whole);
}

/* A number follows each slot's own: 0 if it is empty, 1 for the root, or else its parent's slot plus 2. */
static void write_frames(struct codec *codec, struct execution *execution, bool whole)
{
    const struct frame_tree *tree = &execution->frames;
    size_t count = !whole ? tree->unsaved_slots.count : tree->root ? tree->slots.count : 0;
    code_below(codec, count, SLOTS_MAX);
    for (uint32_t i = 0; i < count; i++) {
        struct frame *frame =
            frame_at(tree, code_below(codec, whole ? i : tree->unsaved_slots.items[i], SLOT_BOUND));
        code_below(codec, !frame ? 0 : frame->parent ? frame->parent->slot + 2 : 1, SLOTS_MAX);
        if (frame)
            code_frame(codec, frame, execution->workflow->machine, whole);
    }
}

static void read_frames(struct codec *codec, struct execution *execution, struct parent_slots *parents)
{
    for (size_t count = code_below(codec, 0, SLOTS_MAX); count && !codec->failed; count--) {
        uint32_t slot = code_below(codec, 0, SLOT_BOUND), place = code_below(codec, 0, SLOTS_MAX);
        if (!place) {
            frame_restore_empty(&execution->frames, slot);
            continue;
        }
        while (parents->by_slot.count <= slot)
            *VECTOR_PUSH(&parents->by_slot) = 0;
        parents->by_slot.items[slot] = place - 1;
        code_frame(codec, frame_restore(&execution->frames, slot), execution->workflow->machine, false);
    }
}

size_t record_write(struct buf *out, unsigned flags, struct execution *execution, struct outcome *outcome,
                    size_t first, struct json_external *external)
{
    struct codec codec = {.out = out, .sharer.external = external};
    size_t flags_at = out->len;
    flags |= execution->turn || execution->begun_ms ? RECORD_HAS_TURN : 0;
    flags |= execution->stamps_tokens ? RECORD_STAMPS_TOKENS : 0;
    flags |= execution->keys ? RECORD_HAS_KEYS : 0;
    code_below(&codec, flags, FLAGS_BOUND);
    if (flags & RECORD_OPENING)
        code_opening(&codec, execution);
    size_t next = write_events(&codec, outcome, first);
    if (next < outcome->events.count) {
        out->data[flags_at] = (char)((flags & RECORD_OPENING) | RECORD_CUT_SHORT);
    } else {
        code_status(&codec, execution, flags);
        write_frames(&codec, execution, flags & RECORD_SNAPSHOT);
    }
    ENSURE(!codec.failed);
    codec_free(&codec);
    return next;
}

unsigned record_flags(struct str body)
{
    return code_below(&(struct codec){.in = body}, 0, FLAGS_BOUND);
}

static struct codec start_reading(struct str body, struct execution *execution,
                                  struct json_external *external)
{
    struct codec codec = {.in = body, .sharer.external = external};
    if (code_below(&codec, 0, FLAGS_BOUND) & RECORD_OPENING)
        code_opening(&codec, execution);
    return codec;
}

static bool finish_reading(struct codec *codec)
{
    codec_free(codec);
    return !codec->failed;
}

static void code_value_record(struct codec *codec, struct value **value)
{
    const unsigned flags = RECORD_CUT_SHORT | RECORD_VALUE;
    codec->failed |= code_below(codec, flags, FLAGS_BOUND) != flags;
    code_below(codec, 0, 1); /* the count of its events */
    code_value(codec, value);
}

void record_write_value(struct buf *out, const struct value *value)
{
    struct codec codec = {.out = out};
    code_value_record(&codec, &(struct value *){(struct value *)value});
    codec_free(&codec);
}

struct value *record_read_value(struct str body)
{
    struct codec codec = {.in = body};
    struct value *value = NULL;
    code_value_record(&codec, &value);
    if (!finish_reading(&codec))
        value_replace(&value, NULL);
    return value;
}

bool record_read_opening(struct str body, struct execution *execution)
{
    struct codec codec = start_reading(body, execution, NULL);
    return finish_reading(&codec) && execution->input;
}

bool record_read_events(struct str body, uint32_t first_event, uint32_t last_wanted, struct outcome *outcome,
                        uint32_t *next_event, struct json_external *external)
{
    struct execution unused;
    execution_init(&unused);
    struct codec codec = start_reading(body, &unused, external);
    uint32_t limit = last_wanted < first_event ? 0 : last_wanted - first_event + 1;
    *next_event = first_event + read_events(&codec, outcome, first_event, limit);
    execution_free(&unused);
    return finish_reading(&codec);
}

bool record_apply(struct str body, struct execution *execution, struct parent_slots *parents,
                  struct json_external *external)
{
    if (record_flags(body) & RECORD_CUT_SHORT)
        return true;
    struct codec codec = start_reading(body, execution, external);
    struct outcome passed = {0}; /* read only because the frames may refer to their values */
    read_events(&codec, &passed, 0, UINT32_MAX);
    outcome_free(&passed);
    code_status(&codec, execution, record_flags(body));
    read_frames(&codec, execution, parents);
    return finish_reading(&codec) && codec.in.len == 0;
}

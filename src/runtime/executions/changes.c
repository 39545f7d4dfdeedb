#include "runtime/executions/changes.h"

#include "runtime/executions/backlog.h"

/* Reading one event means decoding its whole record. */
enum { RECORD_EVENTS_MAX = 256 };

struct pending_effect {
    struct cached_execution *cached;
    struct effect effect;
};

/* The executions of one commit, which it pins, and their effects. */
struct change_set {
    struct runtime *runtime;
    VECTOR(struct cached_execution *) executions;
    VECTOR(struct pending_effect) effects;
};

struct changes {
    struct change_set *open; /* NULL until the open commit holds an execution */
};

static void save(struct change_set *set, struct cached_execution *cached)
{
    struct runtime *runtime = set->runtime;
    struct outcome *outcome = &cached->outcome;
    if (!outcome->is_import)
        NOTIFY(runtime, saving, cached);
    size_t bytes_before = batch_size(commits_batch(runtime));
    journal_append(&cached->journal, runtime->store, commits_batch(runtime), &cached->execution, outcome,
                   &runtime->rules);
    if (cached->is_background_work)
        commits_count_background_bytes(runtime, batch_size(commits_batch(runtime)) - bytes_before);
    for (size_t i = 0; i < outcome->effects.count; i++)
        *VECTOR_PUSH(&set->effects) = (struct pending_effect){cached, outcome->effects.items[i]};
    outcome->effects.count = 0;
    outcome_free(outcome);
    large_values_forget_unused(&cached->journal.large_values);
    cached->is_unsaved = false;
    cache_weigh(runtime, cached);
    backlog_update(runtime, cached);
}

static void on_sealed(void *context)
{
    struct change_set *set = context;
    set->runtime->changes->open = NULL;
    for (size_t i = 0; i < set->executions.count; i++) {
        set->executions.items[i]->is_in_open_commit = false;
        if (set->executions.items[i]->is_unsaved)
            save(set, set->executions.items[i]);
    }
}

static void change_set_free(void *context)
{
    struct change_set *set = context;
    if (set->runtime->changes->open == set)
        set->runtime->changes->open = NULL;
    for (size_t i = 0; i < set->effects.count; i++)
        effect_release(&set->effects.items[i].effect);
    for (size_t i = 0; i < set->executions.count; i++)
        cache_unpin(set->runtime, set->executions.items[i]);
    set->runtime->metrics.depths[QUEUE_COMMIT] -= set->executions.count;
    free(set->effects.items);
    free(set->executions.items);
    free(set);
}

static void on_durable(void *context)
{
    struct change_set *set = context;
    for (size_t i = 0; i < set->effects.count; i++)
        NOTIFY(set->runtime, act, set->effects.items[i].cached, &set->effects.items[i].effect);
    for (size_t i = 0; i < set->executions.count; i++)
        NOTIFY(set->runtime, stored, set->executions.items[i]);
    change_set_free(set);
}

static void join_open_commit(struct runtime *runtime, struct cached_execution *cached)
{
    static const struct commit_hooks hooks = {on_sealed, on_durable, change_set_free};
    struct changes *changes = runtime->changes;
    if (!changes->open) {
        changes->open = NEW(struct change_set);
        changes->open->runtime = runtime;
        commits_join(runtime, &hooks, changes->open);
    }
    *VECTOR_PUSH(&changes->open->executions) = cached;
    cached->is_in_open_commit = true;
    cached->is_background_work = runtime->is_working;
    cached->commit = commits_open(runtime);
    cache_pin(runtime, cached);
    commits_count_execution(runtime, cache_weight(cached));
    runtime->metrics.depths[QUEUE_COMMIT]++;
}

static void act_without_saving(struct runtime *runtime, struct cached_execution *cached)
{
    NOTIFY(runtime, not_saving, cached);
    struct outcome outcome = cached->outcome;
    cached->outcome = (struct outcome){0};
    frame_tree_saved(&cached->execution.frames);
    for (size_t i = 0; i < outcome.effects.count; i++)
        NOTIFY(runtime, act, cached, &outcome.effects.items[i]);
    outcome_free(&outcome);
}

void changes_record(struct runtime *runtime, struct cached_execution *cached)
{
    const struct outcome *outcome = &cached->outcome;
    if (cached->is_transient) {
        act_without_saving(runtime, cached);
    } else if (outcome->events.count || outcome->express_events.count || outcome->effects.count ||
               outcome->has_other_changes || cached->execution.frames.unsaved_slots.count) {
        cached->is_unsaved = true;
        if (!cached->is_in_open_commit)
            join_open_commit(runtime, cached);
        if (outcome->events.count >= RECORD_EVENTS_MAX || outcome->is_import)
            save(runtime->changes->open, cached);
    }
}

static void *create(struct runtime *runtime)
{
    return runtime->changes = NEW(struct changes);
}

static void check_discarded(void *self)
{
    ENSURE(!((struct changes *)self)->open);
}

const struct module changes_module = {.create = create, .destroy = free, .lease_lost = check_discarded};

#include "runtime/queues/prefetch.h"

#include "runtime/executions/lookup.h"

struct fetch {
    struct lane *lane;
    int64_t execution_id; /* 0 to read the lane itself */
    bool is_done;
};

struct prefetch {
    struct runtime *runtime;
    struct read_set *reads;
    VECTOR(struct fetch) fetches;
    bool is_under_way;
    int64_t retry_ms; /* after the store has failed */
};

struct prefetch *prefetch_new(struct runtime *runtime)
{
    struct prefetch *prefetch = NEW(struct prefetch);
    *prefetch = (struct prefetch){runtime, .reads = runtime_read_set(runtime)};
    return prefetch;
}

void prefetch_free(struct prefetch *prefetch)
{
    read_set_free(prefetch->reads);
    free(prefetch->fetches.items);
    free(prefetch);
}

static bool is_resting(const struct prefetch *prefetch)
{
    return prefetch->retry_ms > clock_steady_ms();
}

/* Each try at a load repeats its work so far, so an execution with many calls is added once. */
static void add(struct prefetch *prefetch, struct lane *lane, int64_t execution_id)
{
    for (size_t i = prefetch->fetches.count;
         execution_id && i-- > 0 && prefetch->fetches.items[i].lane == lane;) {
        if (prefetch->fetches.items[i].execution_id == execution_id)
            return;
    }
    *VECTOR_PUSH(&prefetch->fetches) = (struct fetch){lane, .execution_id = execution_id};
    lane->is_reading = true;
}

void prefetch_ask(struct prefetch *prefetch, struct lane *lane, size_t count, bool is_due)
{
    if (prefetch->is_under_way || is_resting(prefetch) || lane->is_in_memory)
        return;
    if (lane_needs_reading(lane))
        add(prefetch, lane, 0);
    for (struct lane_entry *entry = STAILQ_FIRST(&lane->head); entry && count--;
         entry = STAILQ_NEXT(entry, link)) {
        if ((is_due || !entry->was_fetched) && !entry->is_gone &&
            !cache_by_id(prefetch->runtime, entry->waiting.execution_id)) {
            add(prefetch, lane, entry->waiting.execution_id);
            entry->was_fetched = true;
        }
        is_due = false;
    }
}

static bool load(struct runtime *runtime, const struct fetch *fetch, struct error *error)
{
    struct cached_execution *cached;
    if (!lookup_by_id(runtime, fetch->execution_id, LOOKUP_OWNED, &cached, error)) {
        if (error->code == ERROR_WRONG_SHARD || error_is_transient(error))
            return error->code == ERROR_WRONG_SHARD;
        log_error("cannot send a call that has waited: %s", error->message);
    }
    for (struct lane_entry *entry = STAILQ_FIRST(&fetch->lane->head); !cached && entry;
         entry = STAILQ_NEXT(entry, link))
        entry->is_gone |= entry->waiting.execution_id == fetch->execution_id;
    return true;
}

void prefetch_run(struct prefetch *prefetch, bool (*read_more)(void *context, struct error *error),
                  void *context)
{
    if (is_resting(prefetch) || !read_set_begin(prefetch->reads))
        return;
    struct error error;
    bool are_read = read_more(context, &error);
    struct fetch *fetches = prefetch->fetches.items;
    for (size_t i = 0; i < prefetch->fetches.count; i++) {
        if (!fetches[i].is_done)
            fetches[i].is_done = fetches[i].execution_id
                                     ? load(prefetch->runtime, &fetches[i], &error)
                                     : lane_read(prefetch->runtime, fetches[i].lane, &error);
        are_read &= fetches[i].is_done;
    }
    if ((prefetch->is_under_way = !read_set_end(prefetch->reads)))
        return;
    if (!are_read && !error_is_transient(&error))
        log_error("cannot read which calls are waiting: %s", error.message);
    if (!are_read)
        prefetch->retry_ms = clock_steady_ms() + SECOND_MS;
    while (prefetch->fetches.count)
        fetches[--prefetch->fetches.count].lane->is_reading = false;
}

int64_t prefetch_due_ms(const struct prefetch *prefetch)
{
    return read_set_is_waiting(prefetch->reads) ? NEVER_MS
           : is_resting(prefetch)               ? clock_now_ms() + prefetch->retry_ms - clock_steady_ms()
                                                : 0;
}

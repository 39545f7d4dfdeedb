#include "runtime/executions/cache.h"

#include "engine/map_run/map_run.h"

enum {
    WEIGHT_MAX = 16 << 20,
    FEWEST_KEPT = 16,
    EMPTY_WEIGHT = 1024,
    PARSED_TO_TEXT = 6, /* a value takes about this many times the memory of its text */
    NAME_BYTES_MAX = 80 * 4,
};

struct cache {
    struct runtime *runtime;
    struct cached_execution *by_id, *by_name;
    TAILQ_HEAD(, cached_execution) unpinned; /* least recently used first */
    size_t weight, transient_count;
    int64_t last_transient_id;
};

static size_t write_name_key(char *key, int64_t machine_id, struct str name)
{
    memcpy(key, &machine_id, sizeof machine_id);
    memcpy(key + sizeof machine_id, name.data, name.len);
    return sizeof machine_id + name.len;
}

struct cached_execution *cache_add(struct runtime *runtime, struct revision *revision, int64_t machine_id,
                                   int64_t id, struct str name)
{
    struct cached_execution *cached = mem_zeroed(1, sizeof *cached + sizeof(int64_t) + name.len);
    execution_init(&cached->execution);
    cached->execution.id = id;
    cached->execution.owner_id = owner_of_machine_id(machine_id);
    cached->execution.workflow = &revision->workflow;
    cached->execution.name = value_string(name);
    cached->journal.row =
        (struct execution_row){.id = id, .machine_id = machine_id, .revision_id = revision->id};
    cached->revision = revision;
    revision->users++;
    STAILQ_INIT(&cached->permits);

    struct cache *cache = runtime->cache;
    size_t key_len = write_name_key(cached->name_key, machine_id, name);
    HASH_ADD(by_name, cache->by_name, name_key, key_len, cached);
    HASH_ADD(by_id, cache->by_id, execution.id, sizeof id, cached);
    TAILQ_INSERT_TAIL(&cache->unpinned, cached, unpinned);
    runtime->metrics.cached++;
    cache->transient_count += id < 0;
    return cached;
}

int64_t cache_transient_id(struct runtime *runtime)
{
    return --runtime->cache->last_transient_id;
}

size_t cache_transient_count(const struct runtime *runtime)
{
    return runtime->cache->transient_count;
}

bool cache_take_origin(struct runtime *runtime, struct cached_execution *cached)
{
    struct execution *execution = &cached->execution;
    if (!execution->owner_id || execution->run)
        return true;
    const struct state *map = map_of_origin(execution);
    if (!map)
        return false;
    cached->own_workflow = map_workflow(&runtime->rules, execution->workflow, map, execution->owner_id);
    execution->workflow = &cached->own_workflow;
    return true;
}

void cache_set_revision(struct runtime *runtime, struct cached_execution *cached, struct revision *revision)
{
    *VECTOR_PUSH(&cached->former_revisions) = cached->revision;
    cached->revision = revision;
    revision->users++;
    cached->journal.next_revision_id = revision->id;
    cached->execution.workflow = &revision->workflow;
    map_workflow_free(&cached->own_workflow);
    ENSURE(cache_take_origin(runtime, cached));
}

void cache_detach(struct runtime *runtime, struct cached_execution *cached)
{
    if (cached->is_detached)
        return;
    HASH_DELETE(by_name, runtime->cache->by_name, cached);
    HASH_DELETE(by_id, runtime->cache->by_id, cached);
    runtime->metrics.cached--;
    runtime->cache->transient_count -= cached->execution.id < 0;
    cached->is_detached = true;
}

static void cached_free(struct runtime *runtime, struct cached_execution *cached)
{
    cache_detach(runtime, cached);
    if (!cached->pins)
        TAILQ_REMOVE(&runtime->cache->unpinned, cached, unpinned);
    runtime->cache->weight -= cached->weight;
    cached->revision->users--;
    for (size_t i = 0; i < cached->former_revisions.count; i++)
        cached->former_revisions.items[i]->users--;
    free(cached->former_revisions.items);
    journal_free(&cached->journal);
    outcome_free(&cached->outcome);
    execution_free(&cached->execution);
    map_workflow_free(&cached->own_workflow);
    free(cached);
}

struct cached_execution *cache_load(struct runtime *runtime, struct execution_row *row, struct error *error)
{
    struct revision *revision = revision_get(runtime, row->revision_id, error);
    if (!revision) {
        error_wrap(error, "execution %.*s", STR_ARG(row->name));
        execution_row_free(row);
        return NULL;
    }
    struct cached_execution *cached = cache_add(runtime, revision, row->machine_id, row->id, row->name);
    cached->journal.row = *row;
    if (!journal_load(&cached->journal, runtime->store, &cached->execution, error) ||
        !(cache_take_origin(runtime, cached) ||
          error_set_code(error, ERROR_CORRUPT, "its Map state is not in its definition"))) {
        error_wrap(error, "execution %s", value_str(cached->execution.name).data);
        cached_free(runtime, cached);
        return NULL;
    }
    cache_weigh(runtime, cached);
    runtime_request_turn(runtime);
    return cached;
}

struct cached_execution *cache_by_id(const struct runtime *runtime, int64_t id)
{
    struct cached_execution *cached;
    HASH_FIND(by_id, runtime->cache->by_id, &id, sizeof id, cached);
    return cached;
}

struct cached_execution *cache_by_name(const struct runtime *runtime, int64_t machine_id, struct str name)
{
    if (name.len > NAME_BYTES_MAX)
        return NULL;
    char key[sizeof machine_id + NAME_BYTES_MAX];
    size_t key_len = write_name_key(key, machine_id, name);
    struct cached_execution *cached;
    HASH_FIND(by_name, runtime->cache->by_name, key, key_len, cached);
    return cached;
}

struct cached_execution *cache_next(const struct runtime *runtime, const struct cached_execution *cached)
{
    return cached ? cached->by_id.next : runtime->cache->by_id;
}

void cache_pin(struct runtime *runtime, struct cached_execution *cached)
{
    if (cached->pins++ == 0)
        TAILQ_REMOVE(&runtime->cache->unpinned, cached, unpinned);
}

static bool is_unreachable(const struct cached_execution *cached)
{
    return cached->is_transient || cached->is_detached;
}

void cache_unpin(struct runtime *runtime, struct cached_execution *cached)
{
    if (--cached->pins)
        return;
    if (is_unreachable(cached))
        TAILQ_INSERT_HEAD(&runtime->cache->unpinned, cached, unpinned);
    else
        TAILQ_INSERT_TAIL(&runtime->cache->unpinned, cached, unpinned);
}

size_t cache_weight(const struct cached_execution *cached)
{
    size_t text_bytes = cached->execution.input->size + journal_live_bytes(&cached->journal);
    return EMPTY_WEIGHT + PARSED_TO_TEXT * text_bytes;
}

void cache_weigh(struct runtime *runtime, struct cached_execution *cached)
{
    runtime->cache->weight -= cached->weight;
    cached->weight = cache_weight(cached);
    runtime->cache->weight += cached->weight;
}

void cache_evict(struct runtime *runtime, struct cached_execution *cached)
{
    NOTIFY(runtime, evicting, cached);
    cached_free(runtime, cached);
}

/* An execution stays while a read set holds an answer that would bring it back as it was before. */
static int64_t trim(void *self)
{
    struct cache *cache = self;
    struct cached_execution *oldest;
    while ((oldest = TAILQ_FIRST(&cache->unpinned)) &&
           (is_unreachable(oldest) ||
            (cache->weight > WEIGHT_MAX && commit_is_visible(cache->runtime, oldest->commit) &&
             HASH_CNT(by_id, cache->by_id) > FEWEST_KEPT)))
        cache_evict(cache->runtime, oldest);
    return NEVER_MS;
}

static void *create(struct runtime *runtime)
{
    struct cache *cache = runtime->cache = NEW(struct cache);
    cache->runtime = runtime;
    TAILQ_INIT(&cache->unpinned);
    return cache;
}

static void destroy(void *self)
{
    struct cache *cache = self;
    while (cache->by_id)
        cached_free(cache->runtime, cache->by_id);
    trim(cache);
    free(cache);
}

const struct module cache_module = {.create = create, .destroy = destroy, .tidy = trim};

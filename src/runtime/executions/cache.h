/*
 * The executions in memory: a cache of bounded weight. One that is pinned stays, because it has changes that
 * are not on disk or a call in flight. Any other stays valid only until control returns to the loop.
 */
#pragma once

#include "base/heap.h"
#include "runtime/revisions.h"
#include "store/journal/journal.h"

extern const struct module cache_module;

struct cached_execution {
    struct execution execution;
    struct revision *revision;
    struct commit_ref commit; /* until this commit ends, the execution is ahead of the store */
    struct journal journal;
    struct outcome outcome; /* of the steps that are not yet in a batch */
    bool is_transient;      /* it is never stored: a synchronous Express execution, or TestState's */
    bool is_driven;         /* this process runs it */
    bool is_detached;       /* it is another node's, or has expired, so it cannot be found or stepped */

    /* Each of the rest belongs to the module that is named. */
    uint32_t pins;                              /* cache */
    size_t weight;                              /* cache */
    VECTOR(struct revision *) former_revisions; /* cache: calls in flight may still use them */
    struct workflow own_workflow;               /* cache: that of a Map Run's child */
    TAILQ_ENTRY(cached_execution) unpinned;     /* cache */
    UT_hash_handle by_id, by_name;              /* cache */
    bool is_unsaved, is_in_open_commit;         /* changes */
    bool is_background_work;                    /* it joined that commit in a module's `work` hook */
    bool is_pinned_to_run, has_lost_calls;      /* executions */
    LIST_HEAD(, close_watcher) watchers;        /* executions */
    bool drives_children;                       /* drive */
    size_t backlog_weight;                      /* backlog */
    struct heap_node timer;                     /* wakes */
    STAILQ_HEAD(, permit) permits;              /* permits */
    bool has_queued_calls;                      /* dispatcher */
    LIST_HEAD(, open_call) calls;               /* calls */
    uint32_t open_calls;                        /* calls */
    struct map_run_io *map_run_io;              /* map_run_io */
    struct commit_ref stage_commit;             /* map_run_io: the commit in which the run's stage began */
    char name_key[];                            /* cache: the row's `machine_id`, then the name */
};

/* Adds an execution that has only its ids and its name. `machine_id` is as in its row. */
struct cached_execution *cache_add(struct runtime *runtime, struct revision *revision, int64_t machine_id,
                                   int64_t id, struct str name);

/* An id for a transient execution, which no stored one can have. */
int64_t cache_transient_id(struct runtime *runtime);

size_t cache_transient_count(const struct runtime *runtime);

/* Adds the stored execution, and takes over the row. NULL if it cannot be read. */
struct cached_execution *cache_load(struct runtime *runtime, struct execution_row *row, struct error *error);

/* Once its origin is known, gives a Map Run's child its own workflow. False if the origin makes no sense. */
bool cache_take_origin(struct runtime *runtime, struct cached_execution *cached);

/* Moves the execution to another revision. Its frames must be replaced at once. */
void cache_set_revision(struct runtime *runtime, struct cached_execution *cached, struct revision *revision);

/* These give NULL if there is no such execution in memory. */
struct cached_execution *cache_by_id(const struct runtime *runtime, int64_t id);
struct cached_execution *cache_by_name(const struct runtime *runtime, int64_t machine_id, struct str name);

/* The execution after this one, or with NULL the first. */
struct cached_execution *cache_next(const struct runtime *runtime, const struct cached_execution *cached);

void cache_pin(struct runtime *runtime, struct cached_execution *cached);
void cache_unpin(struct runtime *runtime, struct cached_execution *cached);

/* About how many bytes the execution takes. cache_weigh brings the cache's total up to date. */
size_t cache_weight(const struct cached_execution *cached);
void cache_weigh(struct runtime *runtime, struct cached_execution *cached);

/* Makes the execution impossible to find. It is freed once it is not pinned. */
void cache_detach(struct runtime *runtime, struct cached_execution *cached);

/* Frees an execution that is not pinned. */
void cache_evict(struct runtime *runtime, struct cached_execution *cached);

/*
 * An execution's journal: a chain of records, one for each commit that changed it, each pointing at the one
 * before. Records of all executions are appended to one table in commit order, which is the cheapest write
 * that a B-tree has, however long an execution has slept.
 */
#pragma once

#include "store/store.h"

/* The large values that have been written or read, for as long as something else holds them too. */
struct large_values {
    VECTOR(struct large_value {
        struct value *value;
        int64_t record; /* of its own, or 0 while it has been written only once */
    })
    list;
};

void large_values_forget_unused(struct large_values *known);
void large_values_free(struct large_values *known);

/* The position of an execution's chain. For a new execution, zero it and set the row's ids. */
struct journal {
    struct execution_row row; /* as last written; a copy, as execution_row_copy makes */
    int64_t next_revision_id; /* for the row, if a recovery has changed it; else 0 */
    size_t snapshot_bytes;    /* of the latest snapshot */
    size_t delta_bytes;       /* of the records since */
    struct large_values large_values;
};

void journal_free(struct journal *journal);

/* About how many bytes loading the execution would read, apart from its input. */
size_t journal_live_bytes(const struct journal *journal);

/* Adds to the batch all that has changed in the execution, with the outcome's events and queue effects. */
void journal_append(struct journal *journal, struct store *store, struct batch *batch,
                    struct execution *execution, struct outcome *outcome, const struct rules *rules);

/* Returns `stored`, updated from the execution. The result borrows the execution's texts. */
struct execution_row journal_row_of(const struct execution_row *stored, const struct execution *execution,
                                    const struct rules *rules);

/* Tells whether a record whose events end with `last_event` gets a mark. */
bool journal_is_marked(const struct execution *execution, const struct record_row *record,
                       uint32_t last_event);

/* Loads an execution. `execution` must be new except for its workflow, and `journal->row` filled in. */
bool journal_load(struct journal *journal, struct store *store, struct execution *execution,
                  struct error *error);

/* As journal_load, for an execution that will not be saved. */
bool journal_read_execution(struct store *store, const struct execution_row *row, struct execution *execution,
                            struct error *error);

/* Starts the reads that journal_load will need first. */
void journal_prefetch(struct store *store, const struct execution_row *row);

/* An event visitor returns false to stop. */
typedef bool event_visitor(void *context, const struct event *event);

/* Visits the committed events from id `from` to id `to`, which may be the lower. Both must exist. */
bool journal_read_events(struct store *store, const struct execution_row *row, uint32_t from, uint32_t to,
                         event_visitor *visit, void *context, struct error *error);

/* Counts the events that are committed. */
bool journal_count_events(struct store *store, const struct execution_row *row, uint32_t *count,
                          struct error *error);

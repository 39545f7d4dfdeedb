/* The body of a journal record: what happened to one execution in one commit. Private to src/store. */
#pragma once

#include "engine/execution.h"
#include "json/shared.h"

enum record_flags {
    RECORD_OPENING = 1,   /* the execution's first record, which holds its input */
    RECORD_SNAPSHOT = 2,  /* it holds every frame whole, so loading needs no earlier record */
    RECORD_CUT_SHORT = 4, /* it ends after its events, and the next goes on with the same commit */
    RECORD_HAS_TURN = 8,  /* its status ends with the execution's turn */
    RECORD_HAS_KEYS = 16, /* and then with the keys that a redrive gave it */
    RECORD_STAMPS_TOKENS = 32,
    RECORD_VALUE = 64, /* it is cut short, has no events, and ends with a value that later records refer to */
};

/* Writes the outcome's events from index `first`, and returns the index after the last that had room. */
size_t record_write(struct buf *out, unsigned flags, struct execution *execution, struct outcome *outcome,
                    size_t first, struct json_external *external);

void record_write_value(struct buf *out, const struct value *value);

/* NULL if the body is not one that record_write_value wrote. */
struct value *record_read_value(struct str body);

unsigned record_flags(struct str body);

/* Each of the readers below returns false if the body cannot be decoded. */

/* Takes the input from an opening record. */
bool record_read_opening(struct str body, struct execution *execution);

/* Appends the events up to id `last_wanted` to `outcome`. `next_event` is the id after the record's last. */
bool record_read_events(struct str body, uint32_t first_event, uint32_t last_wanted, struct outcome *outcome,
                        uint32_t *next_event, struct json_external *external);

/* Applying a snapshot and each later record rebuilds the execution. Call frame_tree_relink afterwards. */
struct parent_slots {
    VECTOR(uint32_t) by_slot;
};
bool record_apply(struct str body, struct execution *execution, struct parent_slots *parents,
                  struct json_external *external);

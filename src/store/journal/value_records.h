/*
 * A large value that record after record would repeat gets a record of its own, which the later ones refer
 * to. So a payload that is only passed on is not stored in every commit. Private to src/store.
 */
#pragma once

#include "store/journal/journal.h"
#include "json/shared.h"

/* Lets a record's writer or reader refer to value records. */
struct value_records {
    struct json_external external;
    struct large_values *known;
    struct store *store;

    /* For writing. Each value record goes into the chain just before `next`. */
    struct batch *batch;
    unsigned shard;
    struct record_row *next;

    struct error error; /* if reading one has failed */
};

struct value_records value_records_of(struct store *store, struct large_values *known);

/* Sets the error for a record that could not be decoded: that of a value record, if one is the cause. */
bool value_records_fail(const struct value_records *records, int64_t id, struct error *error);

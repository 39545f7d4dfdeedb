/*
 * What SQLite's write-ahead log needs in order to outlast a failed sync. Private to src/store.
 *
 * When a sync fails, Linux marks the pages clean: they can still be read, but no later sync writes them. A
 * commit that is tried again writes its frames afresh, so it is safe. These are for the two cases where
 * nothing would.
 */
#pragma once

#include "store/sql/connection.h"

/* Rewrites and syncs the log that a dead process left behind. No connection may have the log open. */
bool wal_make_durable(int directory_fd, const char *name, struct error *error);

struct checkpoints {
    struct connection *writer;
    int64_t log_bytes;                  /* the size of the log at which one is due */
    size_t written_bytes, commit_count; /* since the last one */
    bool is_failing;
};

/* Takes over the connection's automatic checkpoints. A checkpoint that cannot be synced ends the process. */
void wal_watch_checkpoints(struct checkpoints *checkpoints);

/* Copies the whole log into the database, and empties the file. It fails if a reader is in the way for long.
 */
bool wal_truncate(struct connection *writer, struct error *error);

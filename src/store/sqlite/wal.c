#include "store/sqlite/wal.h"

#include "base/memory.h"
#include "log/log.h"
#include "store/sqlite/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20, FRAME_BYTES = 4096 + 24, EXIT_CANNOT_GO_ON = 2 };

/* Commits wait for a checkpoint, which takes as long as the new data in the log is large. It also costs three
 * syncs, so a small one must be worth enough commits. */
enum { WRITTEN_BYTES_MAX = 4 << 20, WRITTEN_BYTES_MIN = 1 << 20, COMMITS_MIN = 24 };

static bool write_again(int fd)
{
    char *chunk = mem_zeroed(CHUNK_BYTES, 1);
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, chunk, CHUNK_BYTES, offset)) > 0; offset += size) {
        if ((size = pwrite(fd, chunk, (size_t)size, offset)) < 0)
            break;
    }
    free(chunk);
    return size == 0;
}

/* Each frame's checksum covers all earlier frames, so losing one frame would lose the later ones too. */
bool wal_make_durable(int directory_fd, const char *name, struct error *error)
{
    int fd = openat(directory_fd, name, O_RDWR | O_CLOEXEC);
    bool is_durable = (fd >= 0 && write_again(fd) && fsync(fd) == 0 && fsync(directory_fd) == 0) ||
                      error_set(error, "cannot sync %s: %s", name, strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_durable;
}

/*
 * A checkpoint that a reader cuts short counts its pages as copied, and leaves their sync to a later one. If
 * that sync fails, this process would never copy the pages again, and would go on to reuse the log. So it
 * exits, and the next process copies the whole log.
 */
static int checkpoint(struct connection *writer, int mode, struct error *error)
{
    sqlite3 *db = sqlite_handle(writer);
    errno = 0;
    int result = sqlite3_wal_checkpoint_v2(db, "main", mode, NULL, NULL);
    if (result != SQLITE_OK)
        sqlite_fail(writer, error);
    if (result != SQLITE_OK && sqlite3_extended_errcode(db) == SQLITE_IOERR_FSYNC) {
        log_error("cannot sync the database: %s; exiting, so that the next start recovers from the log",
                  error->message);
        _exit(EXIT_CANNOT_GO_ON);
    }
    return result;
}

static int on_commit(void *context, sqlite3 *db, const char *schema, int frames)
{
    (void)db, (void)schema;
    struct checkpoints *checkpoints = context;
    size_t due_bytes = ++checkpoints->commit_count < COMMITS_MIN ? WRITTEN_BYTES_MAX : WRITTEN_BYTES_MIN;
    if ((int64_t)frames * FRAME_BYTES < checkpoints->log_bytes && checkpoints->written_bytes < due_bytes)
        return SQLITE_OK;
    struct error error;
    int result = checkpoint(checkpoints->writer, SQLITE_CHECKPOINT_PASSIVE, &error);
    bool is_failing = result != SQLITE_OK && result != SQLITE_BUSY;
    if (is_failing && !checkpoints->is_failing)
        log_error("cannot copy the log into the database: %s; the log will grow until it can", error.message);
    checkpoints->is_failing = is_failing;
    if (!is_failing)
        checkpoints->written_bytes = checkpoints->commit_count = 0;
    return SQLITE_OK;
}

void wal_watch_checkpoints(struct checkpoints *checkpoints)
{
    sqlite3_wal_hook(sqlite_handle(checkpoints->writer), on_commit, checkpoints);
}

bool wal_truncate(struct connection *writer, struct error *error)
{
    return checkpoint(writer, SQLITE_CHECKPOINT_TRUNCATE, error) == SQLITE_OK;
}

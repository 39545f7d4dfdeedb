#include "database.h"

#include "leases.h"
#include "ledger.h"
#include "nodes.h"
#include "store/journal/value_records.h"
#include "store/postgres/postgres.h"
#include "store/sqlite/sqlite.h"
#include "store/sqlite/wal.h"

#include <sys/random.h>
#include <unistd.h>

/* What PostgreSQL words differently, in SQLite's words. */
static const char *const cluster_text[SQL_COUNT] = {
    [SQL_LIST_WAKES] = "SELECT wake_ms, id FROM executions WHERE wake_ms >= ?1 AND (wake_ms, id) > (?1, ?2)"
                       " AND has_byte(?4, id & 255) ORDER BY 1, 2 LIMIT ?3",
    [SQL_LIST_MESSAGES] =
        "SELECT shard, id, body FROM mail WHERE has_byte(?1, shard) AND id > ?3 AND id <= ?4"
        " ORDER BY 1, 2 LIMIT ?2",
    [SQL_GET_RECORD_CHAIN] =
        "WITH RECURSIVE chain (link) AS (SELECT ?1 UNION ALL SELECT previous FROM journal, chain"
        " WHERE id = link LIMIT ?2)"
        " SELECT previous, first_event, iif(?3, body, NULL), id FROM chain CROSS JOIN journal WHERE id = "
        "link",
    [SQL_PUT_RESOURCE] = "REPLACE INTO versioned VALUES (?1, ?2, sealed_id())",
    [SQL_REMOVE_RESOURCE] = "UPDATE versioned SET document = NULL, version = sealed_id() WHERE key = ?1",
    [SQL_LIST_RESOURCES] = "SELECT key, document FROM versioned WHERE document IS NOT NULL ORDER BY key",
    [SQL_LIST_RESOURCE_CHANGES] = "SELECT key, document, version FROM versioned WHERE version > ?1",
};

static struct store *store;
static sqlite3_stmt *prepared[SQL_COUNT];
static bool is_writing;
static VECTOR(int64_t) touched; /* the executions that the open transaction has written */

static void has_byte(sqlite3_context *call, int argument_count, sqlite3_value **arguments)
{
    (void)argument_count;
    const void *bytes = sqlite3_value_blob(arguments[0]);
    sqlite3_result_int(call, bytes && memchr(bytes, sqlite3_value_int(arguments[1]),
                                             (size_t)sqlite3_value_bytes(arguments[0])));
}

static void sealed_id(sqlite3_context *call, int argument_count, sqlite3_value **arguments)
{
    (void)argument_count, (void)arguments;
    sqlite3_result_int64(call, leases_sealed_id());
}

static sqlite3_stmt *prepare(const char *text)
{
    struct error error;
    sqlite3_stmt *statement = sqlite_prepare(store->writer, text, &error);
    CHECK(statement, "every statement runs", "%s: %s", text, error.message);
    return statement;
}

void database_open(void)
{
    struct error error;
    store = store_open_in_memory();
    ENSURE(connection_script(store->writer, "CREATE TABLE versioned (key PRIMARY KEY, document, version)",
                             &error));
    sqlite3 *db = sqlite_handle(store->writer);
    sqlite3_create_function(db, "has_byte", 2, SQLITE_UTF8, NULL, has_byte, NULL, NULL);
    sqlite3_create_function(db, "sealed_id", 0, SQLITE_UTF8, NULL, sealed_id, NULL, NULL);
}

void database_close(void)
{
    for (size_t i = 0; i < SQL_COUNT; i++)
        sqlite3_finalize(prepared[i]);
    store_close(store);
}

void database_begin(void)
{
    struct error error;
    store_reset(store);
    ENSURE(getrandom(store->secret.data, store->secret.len, 0) > 0);
    struct packer packer = {0};
    struct str secret = pack(&packer, (struct row_place){1, PLACE_OF_SECRET, 0}, store_secret(store));
    ENSURE(connection_run(store->writer, SQL_ADD_STORE, CELLS(BYTES(secret)), NULL, NULL, &error));
    packer_free(&packer);
    leases_begin();
}

void database_unlock(struct store *of_dead)
{
    if (of_dead->directory_fd >= 0)
        close(of_dead->directory_fd);
}

struct store *database_store(void)
{
    return store;
}

const char *database_first_in_use(const char *const *tables)
{
    for (; *tables; tables++) {
        sqlite3_stmt *statement = prepare(value_str(kept(value_printf("SELECT 1 FROM %s", *tables))).data);
        bool has_rows = sqlite3_step(statement) == SQLITE_ROW;
        sqlite3_finalize(statement);
        if (has_rows)
            break;
    }
    return *tables;
}

/* As from PostgreSQL, a row has all its cells. */
static bool run_for_cluster(const struct query *query, struct error *error)
{
    const char *text = cluster_text[query->statement];
    sqlite3_stmt **statement = &prepared[query->statement];
    *statement = *statement ? *statement : prepare(text ? text : sql_text[query->statement]);
    for (size_t i = 0; i < query->parameters.count; i++)
        sqlite_bind(*statement, (int)i + 1, &query->parameters.at[i]);
    int result;
    while ((result = sqlite3_step(*statement)) == SQLITE_ROW) {
        struct cell row[CELLS_MAX] = {0};
        for (int i = 0; i < sqlite3_column_count(*statement); i++)
            row[i] = sqlite_read_cell(*statement, i);
        if (query->visit)
            query->visit(query->context, row);
    }
    bool has_run = result == SQLITE_DONE || sqlite_fail(store->writer, error);
    sqlite3_reset(*statement);
    return has_run;
}

static void execute(const struct query *query)
{
    struct error error;
    bool has_run = world.is_cluster ? run_for_cluster(query, &error)
                                    : connection_run(store->writer, query->statement, query->parameters,
                                                     query->visit, query->context, &error);
    CHECK(has_run, "every statement runs", "%s: %s", sql_text[query->statement], error.message);
}

static void end_transaction(bool is_committed)
{
    if (!is_writing)
        return;
    execute(&(struct query){.statement = is_committed ? SQL_COMMIT : SQL_ROLLBACK});
    is_writing = false;
    leases_end_transaction(is_committed);
    trace("node %u %s", running->number, is_committed ? "commits" : "fails to commit");
    for (size_t i = 0; is_committed && i < touched.count; i++)
        ledger_note_stored(touched.items[i]);
    touched.count = 0;
    world.counts[COMMIT] += is_committed;
    running->has_unheard_commit = is_committed;
    nodes_tempt_fate(running);
}

static void note_write(const struct query *query)
{
    if (query->statement < SQL_ADD_EXECUTION || query->statement > SQL_SET_STATUS)
        return;
    int64_t id = *VECTOR_PUSH(&touched) = query->parameters.at[0].integer;
    CHECK(leases_allow(id), "an execution has one owner", "node %u writes execution %lld", running->number,
          (long long)id);
}

/* A disk only fails to write. A server may also be out of reach for a read, or lose a commit's reply. */
static bool run_query(const struct query *query, struct error *error)
{
    if (query->statement == SQL_ROLLBACK) {
        end_transaction(false);
        return true;
    }
    bool may_fail = is_writing || (world.is_cluster && query->statement != SQL_HAS_FORMAT);
    if ((may_fail && (world.now_ms < running->cut_off_until_ms || strikes(FAILED_STATEMENT, 200)) &&
         !error_set(error, "a simulated failure")) ||
        (leases_know(query) && !leases_run(query, error))) {
        end_transaction(false);
        return false;
    }
    if (query->statement == SQL_COMMIT) {
        bool is_doubtful = is_writing && world.is_cluster && strikes(LOST_REPLY, 20);
        world.counts[DOUBTFUL_COMMIT] += is_doubtful;
        end_transaction(true);
        return !is_doubtful || error_set(error, "a simulated loss of the connection");
    }
    is_writing |= query->statement == SQL_BEGIN;
    note_write(query);
    if (!leases_know(query) && query->statement != SQL_BEGIN_READING)
        execute(query);
    return true;
}

static bool run(struct connection *connection, enum statement statement, struct cells parameters,
                cells_visitor *visit, void *context, struct error *error)
{
    (void)connection;
    return run_query(&(struct query){statement, parameters, visit, context}, error);
}

/* The schema is there already, and the settings are for real files. */
static bool skip_script(struct connection *connection, const char *sql, struct error *error)
{
    (void)connection, (void)sql, (void)error;
    return true;
}

static void close_connection(struct connection *connection, bool untouched)
{
    (void)untouched;
    free(connection);
}

static struct connection *new_connection(void)
{
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){.run = run, .script = skip_script, .close = close_connection};
    return connection;
}

SUBSTITUTE(sqlite_open);
struct connection *fake_sqlite_open(const char *path, struct error *error)
{
    return running ? new_connection() : real_sqlite_open(path, error);
}

SUBSTITUTE(wal_watch_checkpoints);
void fake_wal_watch_checkpoints(struct checkpoints *checkpoints)
{
    (void)checkpoints;
}

/* The simulation's payloads are small, so in half of the seeds a small value counts as large. */
SUBSTITUTE(value_records_of);
struct value_records fake_value_records_of(struct store *in, struct large_values *known)
{
    struct value_records records = real_value_records_of(in, known);
    if (world.seed % 2)
        records.external.large_bytes = 20 + world.seed % 100;
    return records;
}

SUBSTITUTE(postgres_new);
struct connection *fake_postgres_new(const char *url)
{
    (void)url;
    return new_connection();
}

SUBSTITUTE(postgres_name);
void fake_postgres_name(struct connection *connection, const char *name)
{
    (void)connection, (void)name;
}

SUBSTITUTE(postgres_run_all);
bool fake_postgres_run_all(struct connection *connection, const struct query *queries, size_t query_count,
                           struct error *error)
{
    (void)connection;
    for (size_t i = 0; i < query_count; i++) {
        if (!run_query(&queries[i], error))
            return false;
    }
    return true;
}

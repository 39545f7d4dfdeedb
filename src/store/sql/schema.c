/* A released migration must never change. docs/internals/storage.md says how to add one. */
#include "store/sql/schema.h"

#include "os/system_time.h"
#include "store/packing/tables.h"
#include "store/store.h"

#include <sys/random.h>

/* executions_by_state leaves out the executions with a call open, which spares each step an index write. */
static const char sqlite_1[] =
    "CREATE TABLE store (secret BLOB NOT NULL, retired_execution INTEGER NOT NULL);"
    "CREATE TABLE resources (key TEXT PRIMARY KEY, document TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE revisions (id INTEGER PRIMARY KEY, machine INTEGER NOT NULL, document TEXT NOT NULL);"
    "CREATE INDEX revisions_by_machine ON revisions (machine);"
    "CREATE TABLE executions (id INTEGER PRIMARY KEY, machine INTEGER NOT NULL, revision INTEGER NOT NULL,"
    " name TEXT NOT NULL, status INTEGER NOT NULL, start_ms INTEGER NOT NULL, stop_ms INTEGER NOT NULL,"
    " redrive_ms INTEGER NOT NULL, redrive_count INTEGER NOT NULL, wake_ms INTEGER,"
    " first_record INTEGER NOT NULL, last_record INTEGER NOT NULL, listed_ms INTEGER NOT NULL,"
    " version INTEGER, alias TEXT, item_count INTEGER NOT NULL, round INTEGER NOT NULL,"
    " state TEXT, error TEXT);"
    "CREATE UNIQUE INDEX executions_by_name ON executions (machine, name);"
    "CREATE INDEX executions_by_status ON executions (machine, status, listed_ms);"
    "CREATE INDEX executions_by_version ON executions (machine, version, status, listed_ms)"
    " WHERE version IS NOT NULL;"
    "CREATE INDEX executions_by_alias ON executions (machine, alias, status, listed_ms)"
    " WHERE alias IS NOT NULL;"
    "CREATE INDEX executions_by_wake ON executions (wake_ms) WHERE wake_ms IS NOT NULL;"
    "CREATE INDEX executions_by_state ON executions (machine, state, status, listed_ms)"
    " WHERE state IS NOT NULL AND (wake_ms IS NULL OR wake_ms > 0);"
    "CREATE INDEX executions_by_error ON executions (machine, error, status, listed_ms)"
    " WHERE error IS NOT NULL;"
    "CREATE INDEX executions_by_failure ON executions (machine, error, state, status, listed_ms)"
    " WHERE error IS NOT NULL;"
    "CREATE TABLE counts (machine INTEGER, span_ms INTEGER, from_ms INTEGER, status INTEGER, state TEXT,"
    " error TEXT, total INTEGER NOT NULL,"
    " PRIMARY KEY (machine, span_ms, from_ms, status, state, error)) WITHOUT ROWID;"
    "CREATE TABLE journal (id INTEGER PRIMARY KEY, previous INTEGER NOT NULL, first_event INTEGER NOT NULL,"
    " body BLOB NOT NULL);"
    "CREATE TABLE mail (shard INTEGER, id INTEGER, body BLOB NOT NULL, PRIMARY KEY (shard, id))"
    " WITHOUT ROWID;"
    "CREATE TABLE marks (execution INTEGER, last_event INTEGER, record INTEGER NOT NULL,"
    " PRIMARY KEY (execution, last_event)) WITHOUT ROWID;"
    "CREATE TABLE activity_tasks (execution INTEGER, serial INTEGER, slot INTEGER NOT NULL,"
    " activity TEXT NOT NULL, ticket INTEGER NOT NULL, PRIMARY KEY (execution, serial)) WITHOUT ROWID;"
    "CREATE INDEX activity_tasks_in_order ON activity_tasks (activity, ticket);";

/*
 * Text is bytea, which sorts as SQLite's text does and may hold a NUL. The indexes for listings end with the
 * id, which SQLite adds by itself. `listed_ms` is never NULL: the condition on executions_by_status only
 * keeps the planner from choosing that index for anything but a listing.
 *
 * A node's row in `nodes` is its lease. Its row in `commits` is the fence: each commit updates that row
 * first, and taking the node's shards deletes it. So the two cannot overlap, and no commit follows the
 * taking.
 */
static const char postgres_1[] =
    "DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'pawl')"
    " THEN CREATE SCHEMA pawl; END IF; END $$;"
    "CREATE TABLE store (secret bytea NOT NULL, retired_execution bigint NOT NULL, format bigint);"
    "CREATE TABLE resources (key bytea PRIMARY KEY, document bytea, version bigint NOT NULL DEFAULT 0,"
    " removed_ms bigint);"
    "CREATE INDEX resources_by_version ON resources (version);"
    "CREATE INDEX resources_by_removal ON resources (removed_ms) WHERE removed_ms IS NOT NULL;"
    "CREATE TABLE revisions (id bigint PRIMARY KEY, machine bigint NOT NULL, document bytea NOT NULL);"
    "CREATE INDEX revisions_by_machine ON revisions (machine);"
    "CREATE TABLE executions (id bigint PRIMARY KEY, machine bigint NOT NULL, revision bigint NOT NULL,"
    " name bytea NOT NULL, status bigint NOT NULL, start_ms bigint NOT NULL, stop_ms bigint NOT NULL,"
    " redrive_ms bigint NOT NULL, redrive_count bigint NOT NULL, wake_ms bigint,"
    " first_record bigint NOT NULL, last_record bigint NOT NULL, listed_ms bigint, version bigint,"
    " alias bytea, item_count bigint NOT NULL, round bigint NOT NULL, state bytea, error bytea);"
    "CREATE UNIQUE INDEX executions_by_name ON executions (machine, name);"
    "CREATE INDEX executions_by_status ON executions (machine, status, listed_ms, id)"
    " WHERE listed_ms IS NOT NULL;"
    "CREATE INDEX executions_by_version ON executions (machine, version, status, listed_ms, id)"
    " WHERE version IS NOT NULL;"
    "CREATE INDEX executions_by_alias ON executions (machine, alias, status, listed_ms, id)"
    " WHERE alias IS NOT NULL;"
    "CREATE INDEX executions_by_wake ON executions ((id & 255), wake_ms, id) WHERE wake_ms IS NOT NULL;"
    "CREATE INDEX executions_by_state ON executions (machine, state, status, listed_ms, id)"
    " WHERE state IS NOT NULL AND (wake_ms IS NULL OR wake_ms > 0);"
    "CREATE INDEX executions_by_error ON executions (machine, error, status, listed_ms, id)"
    " WHERE error IS NOT NULL;"
    "CREATE INDEX executions_by_failure ON executions (machine, error, state, status, listed_ms, id)"
    " WHERE error IS NOT NULL;"
    "CREATE TABLE counts (machine bigint, span_ms bigint, from_ms bigint, status bigint, state bytea,"
    " error bytea, total bigint NOT NULL, PRIMARY KEY (machine, span_ms, from_ms, status, state, error));"
    "CREATE TABLE journal (id bigint PRIMARY KEY, previous bigint NOT NULL, first_event bigint NOT NULL,"
    " body bytea NOT NULL);"
    "CREATE TABLE mail (shard bigint, id bigint, body bytea NOT NULL, PRIMARY KEY (shard, id));"
    "CREATE TABLE marks (execution bigint, last_event bigint, record bigint NOT NULL,"
    " PRIMARY KEY (execution, last_event));"
    "CREATE TABLE activity_tasks (execution bigint, serial bigint, slot bigint NOT NULL,"
    " activity bytea NOT NULL, ticket bigint NOT NULL, PRIMARY KEY (execution, serial));"
    "CREATE INDEX activity_tasks_in_order ON activity_tasks (activity, ticket);"
    "CREATE TABLE nodes (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, address bytea NOT NULL,"
    " role bigint NOT NULL, expires_ms bigint NOT NULL);"
    "CREATE TABLE commits (node bigint PRIMARY KEY, number bigint NOT NULL, last_id bigint NOT NULL);"
    "CREATE TABLE shards (shard bigint PRIMARY KEY, node bigint REFERENCES nodes ON DELETE SET NULL);"
    "INSERT INTO shards SELECT generate_series(0, 255);"
    "CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql"
    " AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint';"
    "CREATE FUNCTION fence(writer bigint, next bigint, sealed_id bigint) RETURNS void LANGUAGE plpgsql"
    " AS $$ BEGIN"
    " UPDATE commits SET number = next, last_id = sealed_id WHERE node = writer AND number = next - 1"
    " AND EXISTS (SELECT FROM nodes WHERE id = writer AND expires_ms > now_ms());"
    " IF NOT FOUND THEN RAISE 'this node has no lease'; END IF;"
    " PERFORM set_config('pawl.version', sealed_id::text, true); END $$;";

/* The periods begin as 90 and 14 days. */
#define SETTINGS_2(before, integer)                                                                   \
    before "retention_ms " integer " NOT NULL DEFAULT 7776000000" before "redrive_window_ms " integer \
           " NOT NULL DEFAULT 1209600000" before "held_id " integer " NOT NULL DEFAULT 0" before      \
           "held_ms " integer " NOT NULL DEFAULT 0" before "sealed_ms " integer " NOT NULL DEFAULT 0"

/* SQLite reads its whole schema again after each ALTER TABLE, which would double the time to make a store. */
#define REBUILD(table, definition, columns, values)                                             \
    "CREATE TABLE former AS SELECT * FROM " table "; DROP TABLE " table "; CREATE TABLE " table \
    " " definition "; INSERT INTO " table " (" columns ") SELECT " values " FROM former; DROP TABLE former;"

#define OUTBOX_2(integer, text, blob)                                                              \
    "CREATE TABLE outbox (id " integer " PRIMARY KEY, destination " text " NOT NULL, key " integer \
    " NOT NULL,"                                                                                   \
    " kind " integer " NOT NULL, failures " integer " NOT NULL, added_ms " integer " NOT NULL,"    \
    " since_ms " integer " NOT NULL, due_ms " integer " NOT NULL, size " integer " NOT NULL,"      \
    " body " blob " NOT NULL);"                                                                    \
    "CREATE INDEX outbox_in_order ON outbox (destination, due_ms, id, added_ms, size);"            \
    "CREATE INDEX outbox_by_key ON outbox (key, destination) WHERE key <> 0;"

/* Each node numbers its own tickets, so turns go by time first. */
static const char sqlite_2[] =
    "CREATE TABLE queues (target TEXT, machine TEXT, tries INTEGER, ticket INTEGER, execution INTEGER NOT "
    "NULL,"
    " slot INTEGER NOT NULL, serial INTEGER NOT NULL, since_ms INTEGER NOT NULL,"
    " PRIMARY KEY (target, machine, tries, ticket)) WITHOUT ROWID;"
    "CREATE TABLE turns (machine TEXT, key INTEGER, has_begun INTEGER, since_ms INTEGER, ticket INTEGER,"
    " execution INTEGER NOT NULL, PRIMARY KEY (machine, key, has_begun, since_ms, ticket)) WITHOUT ROWID;"
    "CREATE TABLE turn_changes (id INTEGER PRIMARY KEY, machine TEXT NOT NULL, key INTEGER NOT NULL);"
    "CREATE TABLE bulk_items (job TEXT, place INTEGER, arn TEXT NOT NULL, result INTEGER NOT NULL,"
    " execution INTEGER NOT NULL, redrive_count INTEGER NOT NULL, error TEXT, reason TEXT,"
    " PRIMARY KEY (job, place)) WITHOUT ROWID;"
    "CREATE INDEX bulk_items_by_result ON bulk_items (job, result, place);"
    "CREATE TABLE logs (id INTEGER PRIMARY KEY, execution INTEGER NOT NULL, visit INTEGER NOT NULL,"
    " upto INTEGER NOT NULL, body BLOB NOT NULL);"
    "CREATE INDEX logs_by_execution ON logs (execution, upto);"
    // clang-format off
    REBUILD("resources", "(key TEXT PRIMARY KEY, document BLOB NOT NULL) WITHOUT ROWID",
            "key, document", "key, CAST(document AS BLOB)")
    REBUILD("revisions", "(id INTEGER PRIMARY KEY, machine INTEGER NOT NULL, document BLOB NOT NULL)",
            "id, machine, document", "id, machine, CAST(document AS BLOB)")
    "CREATE INDEX revisions_by_machine ON revisions (machine);"
    REBUILD("store", "(secret BLOB NOT NULL, retired_execution INTEGER NOT NULL,"
                     " key_ids BLOB NOT NULL DEFAULT x'00000000'" SETTINGS_2(", ", "INTEGER") ")",
            "secret, retired_execution", "secret, retired_execution")
    OUTBOX_2("INTEGER", "TEXT", "BLOB");
// clang-format on

static const char postgres_2[] =
    "CREATE TABLE queues (target bytea, machine bytea, tries bigint, ticket bigint, execution bigint NOT "
    "NULL,"
    " slot bigint NOT NULL, serial bigint NOT NULL, since_ms bigint NOT NULL,"
    " PRIMARY KEY (target, machine, tries, ticket));"
    "CREATE TABLE turns (machine bytea, key bigint, has_begun bigint, since_ms bigint, ticket bigint,"
    " execution bigint NOT NULL, PRIMARY KEY (machine, key, has_begun, since_ms, ticket));"
    "CREATE TABLE turn_changes (id bigint PRIMARY KEY, machine bytea NOT NULL, key bigint NOT NULL);"
    "CREATE TABLE bulk_items (job bytea, place bigint, arn bytea NOT NULL, result bigint NOT NULL,"
    " execution bigint NOT NULL, redrive_count bigint NOT NULL, error bytea, reason bytea,"
    " PRIMARY KEY (job, place));"
    "CREATE INDEX bulk_items_by_result ON bulk_items (job, result, place);"
    "CREATE TABLE logs (id bigint PRIMARY KEY, execution bigint NOT NULL, visit bigint NOT NULL,"
    " upto bigint NOT NULL, body bytea NOT NULL);"
    "CREATE INDEX logs_by_execution ON logs (execution, upto);"
    "ALTER TABLE shards ADD COLUMN claimed_id bigint NOT NULL DEFAULT 0;"
    "ALTER TABLE nodes ADD COLUMN report bytea NOT NULL DEFAULT '';"
    "ALTER TABLE nodes ADD COLUMN first_key bigint NOT NULL DEFAULT 0;"
    "ALTER TABLE nodes ADD COLUMN writing_key bigint NOT NULL DEFAULT 0;"
    "ALTER TABLE nodes ADD COLUMN needed_keys bigint NOT NULL DEFAULT 0;"
    "ALTER TABLE store ADD COLUMN key_ids bytea NOT NULL DEFAULT '\\x00000000'" SETTINGS_2(
        ", ADD COLUMN ", "bigint") ";" OUTBOX_2("bigint", "bytea", "bytea");

static bool add_secret(struct connection *connection, struct error *error)
{
    char secret[STORE_SECRET_SIZE];
    ENSURE(getrandom(secret, sizeof secret, 0) == sizeof secret);
    return connection_run(connection, SQL_ADD_STORE, CELLS(BYTES(((struct str){secret, sizeof secret}))),
                          NULL, NULL, error);
}

struct packing {
    struct connection *connection;
    struct packer packer;
};

static bool pack_row(void *context, const struct packed_row *row, struct error *error)
{
    struct packing *packing = context;
    return packed_row_replace(packing->connection, row, pack(&packing->packer, row->place, row->value),
                              error);
}

/* Format 1 did not store its periods. An execution that has outlived the default shows that one was longer.
 */
static bool keep_old_executions(struct connection *connection, struct error *error)
{
    int64_t count = 0, before_ms = system_time_ms() - 91 * DAY_MS;
    if (!connection_run(connection, SQL_COUNT_EXPIRED,
                        CELLS(INTEGER(0), INTEGER(before_ms), INTEGER(before_ms)), cells_keep_number, &count,
                        error))
        return false;
    return !count || connection_script(connection, "UPDATE store SET retention_ms = 3153600000000", error);
}

static bool convert_to_2(struct connection *connection, struct error *error)
{
    struct packing packing = {.connection = connection};
    struct packed_walk walk = {.table = PACKED_REVISIONS};
    bool is_packed = true;
    while (is_packed && walk.table <= PACKED_STORE)
        is_packed = packed_walk_page(&walk, connection, pack_row, &packing, error);
    buf_free(&walk.last_key);
    packer_free(&packing.packer);
    return is_packed && keep_old_executions(connection, error);
}

const struct migration *migration_to(int64_t version)
{
    static const struct migration migrations[] = {
        [1] = {sqlite_1, postgres_1, add_secret},
        [2] = {sqlite_2, postgres_2, convert_to_2},
    };
    _Static_assert(COUNT_OF(migrations) == FORMAT_VERSION + 1, "every format needs a migration");
    return version >= 1 && version <= FORMAT_VERSION ? &migrations[version] : NULL;
}

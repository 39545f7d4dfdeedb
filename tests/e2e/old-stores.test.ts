// Every format version's store, as tests/stores/make.ts left it, can be opened and taken to its end.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { dump, FORMAT_VERSION, PAWL_NEXT, restore, setClock, storeFile } from "./old-stores.ts";
import { ON_POSTGRES, sql } from "./postgres.ts";
import { BINARY, Folder } from "./process.ts";
import { ARN, Server } from "./server.ts";
import { DROPPED } from "./traced.ts";
import { Worker } from "./worker.ts";

const VERSIONS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

for (const [version, binary] of VERSIONS.flatMap(
  (each) =>
    [
      [each, BINARY],
      [each, PAWL_NEXT],
    ] as const,
)) {
  test(`${basename(binary)} finds a store of format ${version} sound, and its executions go on and can be redriven`, async (t) => {
    const { worker, folder } = await Worker.start(t);
    folder.binary = binary;
    restore(folder, version);
    setClock(folder, 2);
    const { token, histories } = JSON.parse(
      readFileSync(storeFile(version, ON_POSTGRES ? "postgres.json" : "sqlite.json"), "utf8"),
    );
    if (version < FORMAT_VERSION || binary === PAWL_NEXT) await folder.json("list", "--json"); // upgrades it
    assert.deepEqual((await folder.json("check", "--json")).problems, []);

    const server = await Server.start(folder);
    const arnOf = (machine: string) => `${ARN}:execution:${machine}:one`;
    await server.sfn.sendTaskSuccess({ taskToken: token, output: "[1,2,3]" });
    const { taskToken, input } = await server.sfn.getActivityTask({ activityArn: `${ARN}:activity:work` });
    await server.sfn.sendTaskSuccess({ taskToken, output: input });
    assert.equal((await server.closed(arnOf("calling"))).error, DROPPED);
    for (const machine of ["failed", "mapRunFailed", "calling"])
      await server.sfn.redriveExecution({ executionArn: arnOf(machine) });

    const paused = version < 2 ? [] : ["function:Paused", "machine:held"];
    const { queues } = await server.own("ListQueues");
    assert.deepEqual(
      queues
        .filter((queue: { reason: string }) => queue.reason === "paused")
        .map(({ target, depth }: { target: string; depth: number }) => [target, depth]),
      paused.map((target) => [target, 1]),
    );
    for (const target of paused) await server.own("ResumeTarget", { target });

    assert.equal(Object.keys(histories).length, version < 2 ? 10 : 13);
    for (const [arn, events] of Object.entries<object[]>(histories)) {
      assert.deepEqual(await server.output(arn), [1, 2, 3], arn);
      assert.deepEqual(JSON.parse(JSON.stringify(await server.history(arn))).slice(0, events.length), events);
    }
    assert.deepEqual(worker.calls.map(({ name, body }) => `${name} ${body}`).sort(), [
      "Charge [1,2,3]",
      "Item 2",
      "Item 2",
      "Item 3",
      "Item 3",
      ...(version < 2 ? [] : ["Paused [1,2,3]"]),
      "Ship [1,2,3]",
    ]);
    assert.deepEqual((await folder.json("check", "--json")).problems, []);
  });
}

test("the schema has not changed since its version's store was made", async (t) => {
  const [kept, fresh] = [new Folder(t), new Folder(t)];
  restore(kept, FORMAT_VERSION);
  await (await Server.start(fresh)).process.signal("SIGTERM");
  assert.match(dump(kept, "schema"), /executions_by_wake/);
  assert.equal(dump(fresh, "schema"), dump(kept, "schema"));
});

test("SQLite and PostgreSQL have the same tables, columns and indexes", async (t) => {
  const [sqlite, postgres] = [new Folder(t, { onPostgres: false }), new Folder(t, { onPostgres: true })];
  for (const folder of [sqlite, postgres]) await (await Server.start(folder)).process.signal("SIGTERM");
  const inSqlite = await sqlite.shell(`sqlite3 .pawl/pawl.db "
    SELECT t.name || '.' || c.name || iif(c.type = 'INTEGER', ' bigint', ' bytea')
    FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'
    UNION SELECT tbl_name || ' index ' || name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL"`);
  const inPostgres = sql(
    postgres.store!,
    `SELECT table_name || '.' || column_name || ' ' || data_type FROM information_schema.columns WHERE table_schema = 'pawl'
     UNION SELECT tablename || ' index ' || indexname FROM pg_indexes WHERE schemaname = 'pawl' AND indexname NOT LIKE '%pkey'`,
  );
  const onlyForClusters =
    /^(nodes|commits|shards)\b|^store\.format |^resources(\.version|\.removed_ms| index) /;
  assert.deepEqual(
    inPostgres
      .split("\n")
      .filter((line) => !onlyForClusters.test(line))
      .sort(),
    inSqlite.stdout.trimEnd().split("\n").sort(),
  );
});

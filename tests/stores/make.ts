// Makes the stores of the current format version: node --import tsx tests/stores/make.ts
// Run it once for each version. tests/e2e/old-stores.test.ts takes up what it leaves unfinished.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { test, type TestContext } from "node:test";
import { callback, calls, chain, distributed, lambda, nested, task } from "../e2e/definitions.ts";
import { FORMAT_VERSION, setClock, storeFile } from "../e2e/old-stores.ts";
import { Postgres, program } from "../e2e/postgres.ts";
import { Server } from "../e2e/server.ts";
import { Worker } from "../e2e/worker.ts";

const Before = lambda("Before");
const Wait = { Type: "Wait", Seconds: 3600 };
const Retry = [{ ErrorEquals: ["Broken"], IntervalSeconds: 3600, MaxAttempts: 1 }];

async function fill(t: TestContext, name: string, ...flags: string[]) {
  const { worker, folder } = await Worker.start(t);
  setClock(folder, 0);
  worker.break("Ship");
  worker.hold("Charge");
  worker.behaviour.Item = (call) => (call.body === "2" ? call.fail("Broken") : call.echo());
  folder.write("pawl.yaml", { functions: { Print: { command: ["sh", "-c", "echo printed >&2; cat"] } } });
  const server = await Server.start(folder, ...flags);
  const arns: string[] = [];
  const leave = async (machine: string, definition: object, at: string) => {
    arns.push(await server.begin(await server.create(definition, machine), [1, 2, 3], "one"));
    await server.reaches(arns.at(-1)!, at);
  };
  const Items = { Type: "Map", MaxConcurrency: 1, ItemProcessor: calls("Item") };
  const Assigning = { Type: "Pass", Assign: { "kept.$": "$" } };
  const Forgetting = { Type: "Pass", Result: 0 };
  const Reading = { Type: "Pass", QueryLanguage: "JSONata", Output: "{% $kept %}" };

  await leave("succeeded", chain({ Before, Print: lambda("Print") }), "ExecutionSucceeded");
  await leave("waiting", chain({ Before, Assigning, Forgetting, Wait, Reading }), "WaitStateEntered");
  await leave("retrying", chain({ Before, Ship: lambda("Ship", { Retry }) }), "LambdaFunctionFailed");
  await leave(
    "failed",
    chain({ All: { Type: "Parallel", Branches: [chain({ Before, Items })], OutputPath: "$[0]" } }),
    "ExecutionFailed",
  );
  const dryRun = await server.own("StartBulkRedrive", { dryRun: true });
  await server.own("DescribeBulkRedrive", { ...dryRun, waitMilliseconds: 10_000 });
  await leave("callback", chain({ Before, Ask: callback("Ask") }), "TaskSubmitted");
  await leave("activity", chain({ Before, Work: task(await server.activity("work")) }), "ActivityScheduled");
  const child = await server.create(chain({ Wait }), "child");
  await leave(
    "nested",
    chain({ Before, Nest: { ...nested(child, ".sync:2"), OutputPath: "$.Output" } }),
    "TaskSubmitted",
  );
  await leave(
    "mapRunFailed",
    chain({ Each: distributed(calls("Item"), { MaxConcurrency: 1 }) }),
    "ExecutionFailed",
  );
  await leave("mapRunWaiting", chain({ Each: distributed(chain({ Wait })) }), "MapRunStarted");
  const Growing = { Type: "Pass", Parameters: { "list.$": "$", text: "long".repeat(1050) } };
  const Passing = lambda("Before", { InputPath: "$.list", ResultPath: null });
  const Shrinking = { Type: "Pass", OutputPath: "$.list" };
  await leave("valueRecord", chain({ Growing, Passing, Wait, Shrinking }), "WaitStateEntered");
  await server.own("PauseTarget", { target: "function:Paused" });
  await leave("queued", calls("Paused"), "LambdaFunctionScheduled");
  const held = await server.create(chain({ Assigning }), "held");
  await server.own("PauseTarget", { target: "machine:held" });
  arns.push(await server.begin(held, [1, 2, 3], "one"));
  await leave("calling", calls("Charge"), "LambdaFunctionStarted");
  await worker.called("Charge");

  const histories = Object.fromEntries(
    await Promise.all(arns.map(async (arn) => [arn, await server.history(arn)])),
  );
  const { token } = JSON.parse((await worker.called("Ask")).body);
  writeFileSync(storeFile(FORMAT_VERSION, name), `${JSON.stringify({ token, histories })}\n`);
  return { folder, server };
}

// This fails if the version has its stores already: they must stay as they were written.
mkdirSync(storeFile(FORMAT_VERSION, ""));

test("SQLite", async (t) => {
  const { folder, server } = await fill(t, "sqlite.json");
  await server.process.signal("SIGKILL");
  await folder.pawl("backup", "copy");
  // It is to open as a store in use does, not as a restored backup.
  await folder.shell("sqlite3 copy 'PRAGMA application_id = 0; PRAGMA journal_mode = WAL'");
  copyFileSync(folder.at("copy"), storeFile(FORMAT_VERSION, "pawl.db"));
});

test("PostgreSQL", async (t) => {
  const url = Postgres.shared().createDatabase();
  const { server } = await fill(t, "postgres.json", "--store", url);
  await server.process.signal("SIGKILL");
  const dump = execFileSync(program("pg_dump"), ["--schema=pawl", "--no-owner", "--inserts", url], {
    encoding: "utf8",
  });
  // Without comments, and the commands that only psql knows.
  writeFileSync(storeFile(FORMAT_VERSION, "postgres.sql"), dump.replace(/^(--.*|\\.*|)\n/gm, ""));
});

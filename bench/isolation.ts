// The latency of small executions beside a huge one, on both stores.
import { Postgres, sql } from "../tests/e2e/postgres.ts";
import { median, report, type Request, request, Rig, rounded } from "./rig.ts";
import { chain, ECHO, mapOver, order, passes, range, startAndFollow } from "./workloads.ts";

const ROUNDS = 3;
const PAGES = 50;

async function runToEnd(rig: Rig, stateMachineArn: string, input: unknown): Promise<string> {
  const { executionArn } = await rig.call<{ executionArn: string }>("StartExecution", {
    stateMachineArn,
    input: JSON.stringify(input),
  });
  await rig.call("Pawl.InspectExecution", { executionArn, waitMilliseconds: 60_000 });
  return executionArn;
}

/** This machine's loop goes on until the history is full, and each turn stores the payload anew. */
const ENDLESS = {
  StartAt: "Turn",
  States: {
    Turn: { Type: "Pass", Parameters: { "text.$": "States.Format('{}', $.text)" }, Next: "Again" },
    Again: {
      Type: "Choice",
      Choices: [{ Variable: "$.text", IsPresent: true, Next: "Turn" }],
      Default: "End",
    },
    End: { Type: "Succeed" },
  },
};

async function pageRequests(rig: Rig, executionArn: string): Promise<Request[]> {
  const requests = [];
  for (let nextToken; requests.length < PAGES; ) {
    const body: object = { executionArn, maxResults: 1000, nextToken };
    requests.push(request("GetExecutionHistory", body));
    ({ nextToken } = await rig.call<{ nextToken?: string }>("GetExecutionHistory", body));
  }
  return requests;
}

async function hugeWork(rig: Rig): Promise<Record<string, () => Promise<unknown>>> {
  const task = (): object => ({ Type: "Task", Resource: ECHO });
  const ItemProcessor = {
    ...chain(1, task, "Item"),
    ProcessorConfig: { Mode: "DISTRIBUTED", ExecutionType: "STANDARD" },
  };
  const long = await rig.create("long", ENDLESS);
  const inline = await rig.create("inline", mapOver(task));
  const mapRun = await rig.create(
    "mapRun",
    chain(1, () => ({ Type: "Map", ItemsPath: "$.items", ItemProcessor, ResultPath: null })),
  );
  const write = () => runToEnd(rig, long, { text: JSON.stringify(order(220)) });
  const [first, second] = [await write(), await write()];
  let turn = 0;
  const either = () => (turn++ % 2 ? first : second); // so that no cache has it
  const pages = await pageRequests(rig, first);
  return {
    "25,000 events written": write,
    // Through the load generator, because Node.js would take both cores to read these pages.
    paged: () => rig.loadAside(pages, { clients: 1, seconds: 0.5 }),
    explained: () => rig.call("Pawl.InspectExecution", { executionArn: either(), explain: true }),
    surveyed: () => rig.call("Pawl.SurveyExecution", { executionArn: either() }),
    "Map Run of 20,000 tasks": () => runToEnd(rig, mapRun, { items: range(20_000) }),
    "inline Map of 3,000 tasks": () => runToEnd(rig, inline, { items: range(3000) }),
  };
}

async function compare(rig: Rig, store: string): Promise<void> {
  const small = startAndFollow(await rig.create("small", passes(10)), { doc: order(10) });
  const probe = async () => (await rig.loadAside(small, { clients: 32, seconds: 2, rate: 300 })).p99Ms;
  report(`${store}, p99 of chain10 beside`, "quiet", "meanwhile");
  for (const [name, work] of Object.entries(await hugeWork(rig))) {
    if (!new RegExp(process.env.CASE ?? "").test(name)) continue;
    const [quiet, busy]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      quiet.push(await probe());
      let isProbing = true;
      const probing = probe().finally(() => (isProbing = false));
      while (isProbing) await work();
      busy.push(await probing);
    }
    const [before, during] = [median(quiet), median(busy)];
    report(`  ${name}`, `${rounded(before)} ms`, `${rounded(during)} ms`, `${rounded(during / before)} x`);
  }
}

export const isolation = (): Promise<void> => Rig.use((rig) => compare(rig, "SQLite"));

/** A database in use reuses its WAL segments. A new one holds up commits while it makes each of them. */
export async function isolationOnPostgres(): Promise<void> {
  const database = new Postgres(["shared_buffers=128MB", "min_wal_size=1GB"]).createDatabase();
  sql(database, "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal() FROM generate_series(1, 50)");
  sql(database, "CHECKPOINT");
  await Rig.use((rig) => compare(rig, "PostgreSQL"), database);
}

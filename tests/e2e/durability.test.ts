import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { calls, chain, lambda, PASS } from "./definitions.ts";
import { SQLITE_ONLY } from "./postgres.ts";
import { Folder, until } from "./process.ts";
import { Server } from "./server.ts";
import { assertNoRepeats, assertWhole, DROPPED, tracedTask } from "./traced.ts";
import { Worker } from "./worker.ts";

test("SIGKILL under load loses nothing that was acknowledged, and repeats no attempt", async (t) => {
  const KILLS = 15;
  const { worker, folder } = await Worker.start(t);
  worker.behaviour.Trace = (call) => setTimeout(() => call.echo(), worker.calls.length % 7);
  const server = await Server.start(folder);
  const each = { Type: "Map", ItemProcessor: chain({ Item: tracedTask() }) };
  const machine = await server.create(chain({ First: tracedTask(), Each: each, Last: tracedTask() }));

  const acknowledged: string[] = [];
  for (let kill = 0; kill < KILLS; kill++) {
    let isKilling = false;
    const client = async () => {
      while (!isKilling) acknowledged.push(await server.begin(machine, [1, 2, 3]));
    };
    const clients = Promise.allSettled([client(), client(), client(), client()]);
    const target = acknowledged.length + 10 + kill;
    await until("more starts", () => acknowledged.length >= target);
    isKilling = true;
    await server.restart("SIGKILL");
    await clients;
  }

  let droppedCount = 0;
  for (const arn of acknowledged) {
    assert.deepEqual(await server.output(arn), [1, 2, 3]);
    const events = await server.history(arn);
    assertWhole(events, 5);
    droppedCount += events.filter((event) => event.lambdaFunctionFailedEventDetails).length;
  }
  assert.ok(droppedCount > 0, "no kill caught a call in flight");
  assertNoRepeats(worker);
});

test("a call that was read on a reused connection is not sent again", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.behaviour.Charge = (call) => call.hangUp();
  const server = await Server.start(folder);
  const { error } = await server.closed(await server.launch(calls("Warm", "Charge")));
  assert.equal(error, DROPPED);
  assert.deepEqual(worker.names(), ["Warm", "Charge"]);
  assert.equal(worker.calls[1].clientPort, worker.calls[0].clientPort);
});

test("after a crash a call in flight counts as dropped, unless it is idempotent", async (t) => {
  const { worker, folder } = await Worker.start(t);
  folder.write("pawl.yaml", { functions: { Quote: { url: `${worker.url}/Quote`, idempotent: true } } });
  worker.hold("Quote");
  worker.hold("Charge");
  const server = await Server.start(folder);
  const quote = await server.launch(calls("Quote"), "same");
  const charge = await server.launch(calls("Charge"));
  await Promise.all([worker.called("Quote"), worker.called("Charge")]);
  await server.restart("SIGKILL");

  (await worker.called("Quote", 2)).echo();
  assert.equal(await server.output(quote), "same");
  assert.equal((await server.closed(charge)).error, DROPPED);
  assert.deepEqual(worker.names().sort(), ["Charge", "Quote", "Quote"]);
});

test("SIGTERM lets a call in flight finish, and begins no other", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.hold("Charge");
  const server = await Server.start(folder);
  const arn = await server.launch(calls("Charge", "Ship"));
  const call = await worker.called("Charge");
  const ending = server.process.signal("SIGTERM");
  await sleep(300);
  assert.equal(server.process.hasEnded, false);
  call.succeed("charged");
  assert.equal((await ending).status, 0);
  assert.deepEqual(worker.names(), ["Charge"]);

  await server.boot();
  assert.equal(await server.output(arn), "charged");
  assert.deepEqual(worker.names(), ["Charge", "Ship"]);
});

test("timers and retry counters survive a crash", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.break("Flaky");
  const server = await Server.start(folder);
  const Retry = [{ ErrorEquals: ["Broken"], IntervalSeconds: 2, MaxAttempts: 1 }];
  const retrying = await server.launch(chain({ Flaky: lambda("Flaky", { Retry }) }));
  const waiting = await server.launch(chain({ Pause: { Type: "Wait", Seconds: 2 } }), "awake");
  await server.reaches(retrying, "LambdaFunctionFailed");
  await server.restart("SIGKILL");
  assert.equal(await server.output(waiting), "awake");
  assert.equal((await server.closed(retrying)).error, "Broken");
  assert.equal(worker.calls.length, 2);
});

test("a second server on the same directory is refused", SQLITE_ONLY, async (t) => {
  const server = await Server.start(t);
  const second = await server.folder.pawl("serve", "--port", "0");
  assert.equal(second.status, 2);
  assert.match(second.stderr, /\.pawl/);
  assert.equal(await server.output(await server.launch(PASS, 1)), 1);
});

test("a directory in a newer format is refused, untouched", SQLITE_ONLY, async (t) => {
  const folder = new Folder(t);
  folder.write("pass.json", PASS);
  await folder.json("run", "pass.json");
  assert.equal((await folder.shell("sqlite3 .pawl/pawl.db 'PRAGMA user_version = 9999'")).status, 0);
  const fingerprint = () =>
    readdirSync(folder.at(".pawl")).map((name) => {
      const path = folder.at(`.pawl/${name}`);
      return [name, statSync(path).mtimeMs, createHash("sha256").update(readFileSync(path)).digest("hex")];
    });
  const before = fingerprint();
  for (const command of [["serve", "--port", "0"], ["run", "pass.json"], ["list"]]) {
    const { status, stderr } = await folder.pawl(...command);
    assert.equal(status, 2);
    assert.match(stderr, /newer/);
  }
  assert.deepEqual(fingerprint(), before);
});

test("a large payload that is passed on outlasts crashes, and shows whole in every event", async (t) => {
  const { worker, folder } = await Worker.start(t);
  const server = await Server.start(folder);
  const names = ["First", "Second", "Third", "Fourth"];
  const passing = (name: string) => lambda(name, { Parameters: {}, ResultPath: "$.last" });
  const input = { lines: Array.from({ length: 500 }, (_, id) => ({ id, title: `"Line" ${id}` })), last: {} };
  worker.hold("Third");
  const machine = await server.create(chain(Object.fromEntries(names.map((name) => [name, passing(name)]))));
  const executionArn = await server.begin(machine, input);
  await worker.called("Third");
  await server.restart("SIGKILL");
  assert.equal((await server.closed(executionArn)).status, "FAILED");
  await server.restart("SIGKILL");
  worker.behaviour.Third = (call) => call.echo();
  await server.sfn.redriveExecution({ executionArn });
  assert.deepEqual(await server.output(executionArn), input);
  await server.restart("SIGKILL");
  const entered = (await server.history(executionArn)).flatMap(
    (event) => event.stateEnteredEventDetails ?? [],
  );
  assert.deepEqual(
    entered.map((each) => [each.name, JSON.parse(each.input!)]),
    names.map((name) => [name, input]),
  );
  assert.deepEqual((await folder.json("check", "--json")).problems, []);
});

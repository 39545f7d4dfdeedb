// One process owns a data directory, and commands work whoever that is.
import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { calls, chain, PASS, SLEEP } from "./definitions.ts";
import { SQLITE_ONLY } from "./postgres.ts";
import { type Folder, until } from "./process.ts";
import { Server } from "./server.ts";
import { Worker } from "./worker.ts";

async function statusOf(folder: Folder, name: string): Promise<string | undefined> {
  const { stdout } = await folder.pawl("show", name, "--json");
  return stdout && JSON.parse(stdout).status;
}

test("commands go through the server that holds the directory, or the one at --endpoint", async (t) => {
  const { worker, folder } = await Worker.start(t);
  const server = await Server.start(folder);
  const mend = worker.break("Ship");
  folder.write("order.json", calls("Charge", "Ship"));
  assert.equal((await folder.pawl("run", "order.json", "--name", "x", "--input", "5")).status, 1);
  mend();
  assert.equal(await folder.json("redrive", "x", "--endpoint", server.url, "--data", "elsewhere"), 5);
  assert.deepEqual(worker.names(), ["Charge", "Ship", "Ship"]);

  const executionArn = await server.launch(SLEEP);
  await folder.json("stop", executionArn, "--error", "Cancelled", "--json");
  assert.equal((await server.closed(executionArn)).error, "Cancelled");
  assert.equal((await folder.json("list", "--json")).length, 2);
});

test("run does not replace a machine that was created through the API", async (t) => {
  const server = await Server.start(t);
  const stateMachineArn = await server.create(SLEEP, "order");
  server.folder.write("order.json", PASS);
  const { status, stderr } = await server.folder.pawl("run", "order.json");
  assert.equal(status, 2);
  assert.match(stderr, /--machine/);
  assert.deepEqual(
    JSON.parse((await server.sfn.describeStateMachine({ stateMachineArn })).definition!),
    SLEEP,
  );
});

test("other commands work while a pawl run holds the directory", async (t) => {
  const { folder } = await Worker.start(t);
  folder.write("sleep.json", SLEEP);
  folder.write("echo.json", calls("Echo"));
  const owner = folder.start("run", "sleep.json", "--name", "sleeper");
  await until("it to start", () => statusOf(folder, "sleeper"));
  assert.match((await folder.pawl("show", "sleeper")).stdout, /State: +Sleep: waiting, .* left/);
  assert.equal(await folder.json("run", "echo.json", "--input", "1"), 1);
  assert.equal((await folder.pawl("stop", "sleeper", "--cause", "Enough")).status, 0);
  const { status, stderr } = await owner.ended;
  assert.equal(status, 1);
  assert.match(stderr, /was stopped\nState: +Sleep\nCause: +Enough\nResume:/);
});

test("a second pawl run carries on when the first, which held the directory, ends", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.hold("First");
  worker.hold("Second");
  folder.write("first.json", calls("First"));
  folder.write("second.json", calls("Second", "Third"));
  const first = folder.json("run", "first.json");
  const firstCall = await worker.called("First");
  const second = folder.json("run", "second.json");
  const secondCall = await worker.called("Second");
  firstCall.succeed(1);
  await until("the first to succeed", async () => /SUCCEEDED/.test((await folder.pawl("list")).stdout));
  secondCall.succeed(2);
  assert.deepEqual([await first, await second], [1, 2]);
  assert.deepEqual(worker.names(), ["First", "Second", "Third"]);
});

test("runs that start together all succeed", async (t) => {
  const { worker, folder } = await Worker.start(t);
  folder.write("echo.json", calls("One", "Two"));
  const inputs = [...Array(8).keys()];
  assert.deepEqual(
    await Promise.all(inputs.map((n) => folder.json("run", "echo.json", "--input", `${n}`))),
    inputs,
  );
  assert.equal(worker.calls.length, 16);
});

test("Ctrl-C keeps the call in flight, and only redrive continues the run", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.hold("Charge");
  folder.write("order.json", calls("Charge", "Ship"));
  folder.write("pass.json", PASS);
  const run = folder.start("run", "order.json", "--name", "x");
  const call = await worker.called("Charge");
  run.child.kill("SIGINT");
  const [, resume] = await run.says(/To continue: (.*)\n/);
  call.succeed("charged");
  const { status, stdout } = await run.ended;
  assert.deepEqual([status, stdout], [130, ""]);

  await folder.json("run", "pass.json");
  assert.equal(await statusOf(folder, "x"), "RUNNING");
  assert.deepEqual(worker.names(), ["Charge"]);
  assert.equal((await folder.shell(resume)).stdout, '"charged"\n');
  assert.deepEqual(worker.names(), ["Charge", "Ship"]);
  assert.equal((await folder.json("show", "x", "--json")).redriveCount, 0);
});

test("a second Ctrl-C does not wait for the call in flight", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.hold("Charge");
  folder.write("order.json", calls("Charge"));
  const run = folder.start("run", "order.json");
  await worker.called("Charge");
  run.child.kill("SIGINT");
  await run.says(/To continue/);
  await run.signal("SIGINT");
  assert.equal(run.child.signalCode, "SIGINT");
});

test("Ctrl-C leaves an execution on a server running", async (t) => {
  const { worker, folder } = await Worker.start(t);
  await Server.start(folder);
  worker.hold("Charge");
  folder.write("order.json", calls("Charge", "Ship"));
  const run = folder.start("run", "order.json");
  const call = await worker.called("Charge");
  const { status, stderr } = await run.signal("SIGINT");
  assert.equal(status, 130);
  assert.match(stderr, /goes on in another pawl process/);
  call.echo();
  await worker.called("Ship");
});

test("after a crash, redrive reports the lost call before it sends it again", async (t) => {
  const { worker, folder } = await Worker.start(t);
  worker.hold("Charge");
  folder.write("order.json", calls("Quote", "Charge"));
  const run = folder.start("run", "order.json", "--name", "x");
  await worker.called("Charge");
  await run.signal("SIGKILL");
  delete worker.behaviour.Charge;
  assert.match((await folder.pawl("redrive", "x")).stderr, /Error: +Lambda.SdkClientException/);
  assert.deepEqual(worker.names(), ["Quote", "Charge"]);
  await folder.json("redrive", "x");
  assert.deepEqual(worker.names(), ["Quote", "Charge", "Charge"]);
});

test("a reader whose output is not being read does not hold the directory", async (t) => {
  const { folder } = await Worker.start(t);
  folder.write("each.json", chain({ Each: { Type: "Map", ItemProcessor: PASS } }));
  await folder.json("run", "each.json", "--name", "x", "--input", JSON.stringify(Array(2000).fill(0)));
  const reader = folder.start("history", "x", "--json");
  await once(reader.child.stdout, "data");
  reader.child.stdout.pause();
  await Server.start(folder);
  assert.equal(reader.hasEnded, false);
  reader.child.stdout.resume();
  assert.equal((await reader.ended).status, 0);
});

test(
  "a request that comes before the server has its directory waits for an answer",
  SQLITE_ONLY,
  async (t) => {
    const owner = await Server.start(t);
    const vacant = createServer().listen(0, "127.0.0.1");
    await once(vacant, "listening");
    const { port } = vacant.address() as AddressInfo;
    await once(vacant.close(), "close");
    const successor = owner.folder.start("serve", "--port", `${port}`);
    const socket = await until("the port to open", () => {
      const attempt = connect(port, "127.0.0.1");
      return once(attempt, "connect").then(
        () => attempt,
        () => undefined,
      );
    });
    socket.write("GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n");
    assert.doesNotMatch(successor.stderr, /listening/);
    await owner.process.signal("SIGKILL");
    assert.match(await text(socket), /^HTTP\/1.1 200 /);
  },
);

// More load than pawl can take, and a storm of retries.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { report, Rig, rounded } from "./rig.ts";
import { chain, ECHO, order, passes, range, startAndFollow, startOnly } from "./workloads.ts";

/** 512 calls at a time, of a quarter of a second each. */
const SLOW_WORKER = { Resource: ECHO.replace("echo", "slow"), perSecond: 2048 };
const SUCCEEDED = 'pawl_executions_closed_total{status="SUCCEEDED"}';
const FAILED = 'pawl_executions_closed_total{status="FAILED"}';
const megabytes = (rig: Rig): string => `${rounded(rig.peakMegabytes())} MB`;

/** Nobody waits for these starts, and one that is throttled is given up. */
async function flood(name: string, definition: object, lines: number, clients: number, rate?: number) {
  await Rig.use(async (rig) => {
    const requests = startOnly(await rig.create("bench", definition), { doc: order(lines) });
    const began = performance.now();
    const { jobs, throttled, perSecond } = rig.load(requests, {
      clients,
      seconds: 5,
      rate,
      mayBeThrottled: true,
    });
    const finished = ((await rig.metric(SUCCEEDED)) * 1000) / (performance.now() - began);
    report(
      name,
      `${rounded(perSecond)} offered/s`,
      `${rounded(finished)} done/s`,
      `${rounded((100 * throttled) / jobs)}% throttled`,
      megabytes(rig),
    );
  });
}

/** Clients that send all their requests at once, and read no answer. */
async function pipelined(): Promise<void> {
  await Rig.use(async (rig) => {
    const requests = startAndFollow(await rig.create("bench", passes(10)), { doc: order(10) });
    const head = "POST / HTTP/1.1\r\nHost: localhost\r\nX-Amz-Target: AWSStepFunctions.ListStateMachines";
    const stream = Buffer.from(`${head}\r\nContent-Length: 2\r\n\r\n{}`.repeat(100_000));
    const sockets = range(100).map(() => connect(rig.port, "127.0.0.1").on("error", () => {}));
    await Promise.all(sockets.map((socket) => once(socket, "connect")));
    for (const socket of sockets) socket.pause().write(stream);
    const { perSecond } = await rig.loadAside(requests, { clients: 64, seconds: 3 });
    report("beside 100 deaf pipelines", "", `${rounded(perSecond)} done/s`, "", megabytes(rig));
    for (const socket of sockets) socket.destroy();
  });
}

export async function overload(): Promise<void> {
  const slow = chain(1, () => ({ Type: "Task", Resource: SLOW_WORKER.Resource }));
  for (const times of [1, 2, 10])
    await flood(`slow worker, ${times} x its rate`, slow, 10, 256, times * SLOW_WORKER.perSecond);
  await flood("slow worker, 250 KB", slow, 2200, 64);
  for (const clients of [64, 9000]) await flood(`chain10, ${clients} clients`, passes(10), 10, clients);
  for (const clients of [16, 1000])
    await flood(`chain10, 250 KB, ${clients} clients`, passes(10), 2200, clients);
  await pipelined();
}

interface History {
  events: { type: string; timestamp: number }[];
}

export async function retryStorm(): Promise<void> {
  const [count, sampled, IntervalSeconds, run] = [100_000, 500, 20, 1000];
  await Rig.use(async (rig) => {
    await rig.kill();
    await rig.boot({ hasWorker: false });
    const Retry = [{ ErrorEquals: ["States.ALL"], IntervalSeconds, MaxAttempts: 1 }];
    const machine = await rig.create(
      "bench",
      chain(1, () => ({ Type: "Task", Resource: ECHO, Retry })),
    );
    const plan = { clients: 256, seconds: 600, count, run };
    const { perSecond } = rig.load(startOnly(machine, { doc: order(1) }), plan);
    const backingOff = count - (await rig.metric(FAILED));
    while ((await rig.metric(FAILED)) < count) await setTimeout(250);

    const lateMs = [];
    for (const index of range(sampled)) {
      const name = [run, (index * count) / sampled]
        .map((part) => part.toString(16).padStart(8, "0"))
        .join("");
      const executionArn = `${machine.replace(":stateMachine:", ":execution:")}:${name}`;
      const { events } = await rig.call<History>("GetExecutionHistory", { executionArn });
      const failure = events.findIndex(({ type }) => type.endsWith("Failed"));
      lateMs.push((events[failure + 1].timestamp - events[failure].timestamp - IntervalSeconds) * 1000);
    }
    lateMs.sort((a, b) => a - b);
    report(
      `${rounded(backingOff)} backing off`,
      `${rounded(perSecond)} due/s`,
      `p50 ${rounded(lateMs[sampled / 2])} ms late`,
      `p99 ${rounded(lateMs[sampled * 0.99])} ms late`,
      megabytes(rig),
    );
  });
}

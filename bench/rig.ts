// A pawl server with an empty data directory, and the means to load and measure it.
import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, execFile, execFileSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { promisify } from "node:util";

export const BUILD = resolve("build");
export const PAWL = join(BUILD, "pawl");
const LOAD = join(BUILD, "bench/bench_load");

/** The load generator puts each job's id in its place. */
export const ID = "@".repeat(16);

export interface Request {
  target: string;
  body: string;
  until: string;
}

export interface Plan {
  clients: number;
  seconds: number;
  count?: number;
  secret?: string;
  /** Jobs a second, however slowly they are answered. */
  rate?: number;
  mayBeThrottled?: boolean;
  /** With the `run` of an earlier load, the jobs take every `stride`th of its ids. */
  run?: number;
  stride?: number;
}

export interface Figures {
  jobs: number;
  throttled: number;
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
  cpuUs: number;
}

export function request(action: string, body: object, until = ""): Request {
  return { target: `AWSStepFunctions.${action}`, body: JSON.stringify(body), until };
}

export function report(name: string, ...figures: string[]): void {
  console.log(`${name.padEnd(34)} ${figures.map((figure) => figure.padStart(18)).join(" ")}`);
}

export function rounded(number: number): string {
  return number.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function median(numbers: number[]): number {
  return [...numbers].sort((a, b) => a - b)[numbers.length >> 1];
}

/** Returns the rate. */
export function reportMedians(name: string, rounds: Figures[]): number {
  const perSecond = median(rounds.map((each) => each.perSecond));
  report(name, `${rounded(perSecond)} /s`, "", `CPU ${rounded(median(rounds.map((each) => each.cpuUs)))} µs`);
  return perSecond;
}

/** A server may log something before it listens. */
export async function readPort(stream: Readable): Promise<number> {
  let text = "";
  for await (const [chunk] of on(stream, "data", { signal: AbortSignal.timeout(60_000) })) {
    const port = /(?:^|127\.0\.0\.1:)(\d+)\n/.exec((text += String(chunk)));
    if (port) return Number(port[1]);
  }
  throw new Error(text);
}

export class Rig {
  // Beside the build, since /tmp may be in memory, where fsync costs nothing.
  readonly folder = mkdtempSync(join(BUILD, "bench-"));
  port = 0;
  /** More variables for the next `boot`. */
  env: Record<string, string> = {};
  private readonly echo = spawn(join(BUILD, "bench/bench_echo"));
  private echoPort = 0;
  private server!: ChildProcessWithoutNullStreams;
  private runs = 0;

  /** A PostgreSQL URL, or else it uses a data directory. */
  private constructor(private readonly store?: string) {}

  static async use<T>(
    work: (rig: Rig) => Promise<T>,
    store?: string,
    files: Record<string, string> = {},
  ): Promise<T> {
    const rig = new Rig(store);
    try {
      rig.echoPort = await readPort(rig.echo.stdout);
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(rig.folder, name)), { recursive: true });
        writeFileSync(join(rig.folder, name), text.replaceAll("ECHO_PORT", String(rig.echoPort)));
      }
      await rig.boot();
      return await work(rig);
    } finally {
      rig.echo.kill();
      await rig.kill();
      rmSync(rig.folder, { recursive: true });
    }
  }

  /** Returns the milliseconds to its first answer. Without a worker, every Task fails. */
  async boot({ hasWorker = true } = {}): Promise<number> {
    const began = performance.now();
    const env = {
      PATH: process.env.PATH,
      PAWL_STORE: this.store,
      ...this.env,
      AWS_ENDPOINT_URL_LAMBDA: hasWorker ? `http://127.0.0.1:${this.echoPort}` : undefined,
    };
    this.server = spawn(PAWL, ["serve", "--port", "0", "--s3-dir", "."], { cwd: this.folder, env });
    this.port = await readPort(this.server.stderr);
    createInterface(this.server.stderr).on(
      "line",
      (line) => line.includes(" audit: ") || console.error(line),
    );
    await (await fetch(`http://127.0.0.1:${this.port}/health`)).text();
    return performance.now() - began;
  }

  async kill(): Promise<void> {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  async call<Reply>(action: string, body: object): Promise<Reply> {
    const headers = { "X-Amz-Target": action.includes(".") ? action : `AWSStepFunctions.${action}` };
    const reply = await fetch(`http://127.0.0.1:${this.port}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    if (!reply.ok) throw new Error(await reply.text());
    return (await reply.json()) as Reply;
  }

  async create(name: string, definition: object, type?: string): Promise<string> {
    const input = {
      name,
      type,
      definition: JSON.stringify(definition),
      roleArn: "arn:aws:iam::123456789012:role/bench",
    };
    return (await this.call<{ stateMachineArn: string }>("CreateStateMachine", input)).stateMachineArn;
  }

  load(requests: Request[], plan: Plan): Figures {
    const input = this.describeLoad(requests, plan);
    const cpuBefore = this.cpuUs();
    const figures = JSON.parse(execFileSync(LOAD, { input }).toString()) as Figures;
    if (figures.throttled && !plan.mayBeThrottled)
      throw new Error(`${figures.throttled} jobs were throttled`);
    return { ...figures, cpuUs: (this.cpuUs() - cpuBefore) / figures.jobs };
  }

  /** Like `load`, but this process goes on meanwhile. */
  async loadAside(requests: Request[], plan: Plan): Promise<Figures> {
    const running = promisify(execFile)(LOAD);
    running.child.stdin!.end(this.describeLoad(requests, plan));
    return JSON.parse((await running).stdout) as Figures;
  }

  private describeLoad(requests: Request[], plan: Plan): string {
    return JSON.stringify({ run: ++this.runs, ...plan, port: this.port, requests });
  }

  /** By its name and labels, as they are written. */
  /** Summed over the state machines. */
  async metric(name: string): Promise<number> {
    const text = await (await fetch(`http://127.0.0.1:${this.port}/metrics`)).text();
    const samples = text.replace(/\{machine="[^"]*"\}|machine="[^"]*",/g, "").split(`\n${name} `);
    assert.ok(samples.length > 1, `there is no metric ${name}`);
    return samples.slice(1).reduce((sum, rest) => sum + parseFloat(rest), 0);
  }

  peakMegabytes(): number {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${this.server.pid}/status`, "utf8"))![1]) / 1024;
  }

  diskBytes(): number {
    const data = join(this.folder, ".pawl");
    return readdirSync(data)
      .filter((name) => name.startsWith("pawl.db"))
      .reduce((total, name) => total + statSync(join(data, name)).size, 0);
  }

  cpuUs(): number {
    return Number(execFileSync(join(BUILD, "bench/bench_cpu"), [String(this.server.pid)]));
  }
}

export function cpuUsOf(pid: number): number {
  const threads = `/proc/${pid}/task`;
  const nanoseconds = readdirSync(threads).map((id) =>
    parseInt(readFileSync(`${threads}/${id}/schedstat`, "utf8")),
  );
  return nanoseconds.reduce((total, each) => total + each) / 1000;
}

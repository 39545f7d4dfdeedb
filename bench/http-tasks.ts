// Three HTTP Tasks in a row, with and without TLS, at a usual size of payload and at ten times it.
import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, readPort, report, Rig, rounded } from "./rig.ts";
import { chain, order, startAndFollow } from "./workloads.ts";

const CERTIFY =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench " +
  "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";

const calls = (ApiEndpoint: string): object =>
  chain(3, (step) => ({
    Type: "Task",
    Resource: "arn:aws:states:::http:invoke",
    Parameters: {
      ApiEndpoint,
      Method: "POST",
      InvocationConfig: { ConnectionArn: "arn:aws:events:us-east-1:123456789012:connection/echo/1" },
      RequestBody: { "doc.$": "$.doc", step },
    },
    OutputPath: "$.ResponseBody",
  }));

async function measure(rig: Rig, url: string): Promise<void> {
  const connections = { echo: { hosts: [url], api_key: { header: "X-Api-Key", secret_env: "ECHO_KEY" } } };
  writeFileSync(join(rig.folder, "pawl.yaml"), JSON.stringify({ connections }));
  rig.env = { ECHO_KEY: "bench", SSL_CERT_FILE: "cert.pem" };
  await rig.kill();
  await rig.boot();
  const machine = await rig.create("bench", calls(url));
  for (const lines of [10, 100]) {
    const requests = startAndFollow(machine, { doc: order(lines) });
    rig.load(requests, { clients: 64, seconds: 1 });
    const alone = rig.load(requests, { clients: 1, seconds: 1 });
    const { perSecond, cpuUs } = rig.load(requests, { clients: 64, seconds: 3 });
    report(
      `${new URL(url).protocol} ${lines / 10} KB`,
      `${rounded(perSecond)} /s`,
      `p50 ${rounded(alone.p50Ms)} ms`,
      `CPU ${rounded(cpuUs)} µs`,
    );
  }
}

export async function httpTasks(): Promise<void> {
  for (const scheme of ["http", "https"]) {
    await Rig.use(async (rig) => {
      execFileSync("openssl", CERTIFY.split(" "), { cwd: rig.folder, stdio: "ignore" });
      const keys = scheme === "https" ? ["cert.pem", "key.pem"] : [];
      const echo = spawn(join(BUILD, "bench/bench_echo"), keys, { cwd: rig.folder });
      await measure(rig, `${scheme}://127.0.0.1:${await readPort(echo.stdout)}`).finally(() => echo.kill());
    });
  }
}

// chain10 with and without access keys, encryption, and a webhook for failures.
// SDKs sign either way, so the load is always signed.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Figures, report, reportMedians, Rig, rounded } from "./rig.ts";
import { order, passes, startAndFollow } from "./workloads.ts";

const SECRET = "a secret for benchmarks";
const ROUNDS = 5;

type Safeguard = (rig: Rig) => Promise<void>;

function measure(safeguard?: Safeguard): Promise<Figures> {
  return Rig.use(async (rig) => {
    const requests = startAndFollow(await rig.create("bench", passes(10)), { doc: order(10) });
    await safeguard?.(rig);
    rig.load(requests, { clients: 64, seconds: 0.5, secret: SECRET });
    return rig.load(requests, { clients: 64, seconds: 1.5, secret: SECRET });
  });
}

async function requireKey(rig: Rig): Promise<void> {
  const Statement = { Effect: "Allow", Action: "states:*", Resource: "arn:aws:states:*:*:*:bench*" };
  const config = { access_keys: { bench: { secret_file: "secret", policy: { Statement } } } };
  await restartWith(rig, config, SECRET);
}

function encrypt(rig: Rig): Promise<void> {
  return restartWith(rig, { encryption: { keys: [{ secret_file: "secret" }] } }, "5e".repeat(32));
}

/** chain10 never fails, so nothing is sent. */
function announceFailures(rig: Rig): Promise<void> {
  const status_events = {
    webhook: `http://127.0.0.1:${rig.port}/unused`,
    statuses: ["FAILED", "TIMED_OUT"],
    secret_file: "secret",
  };
  return restartWith(rig, { status_events }, `whsec_${btoa(SECRET.repeat(2))}`);
}

async function restartWith(rig: Rig, config: object, secret: string): Promise<void> {
  writeFileSync(join(rig.folder, "secret"), secret);
  writeFileSync(join(rig.folder, "pawl.yaml"), JSON.stringify(config));
  await rig.kill();
  await rig.boot();
}

async function compare(name: string, safeguard: Safeguard): Promise<void> {
  const open: Figures[] = [];
  const checked: Figures[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    open.push(await measure());
    checked.push(await measure(safeguard));
  }
  const without = reportMedians("chain10", open);
  const cost = 1 - reportMedians(`chain10, ${name}`, checked) / without;
  report("its cost", `${rounded(cost * 100)}%`);
}

export const signatures = (): Promise<void> => compare("signatures checked", requireKey);
export const webhook = (): Promise<void> => compare("with a webhook for failures", announceFailures);
export const encryption = (): Promise<void> => compare("encrypted", encrypt);

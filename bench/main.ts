// Runs the named benchmarks, or all of them. docs/reference/performance.md explains the figures.
import { bulk } from "./bulk.ts";
import { cluster } from "./cluster.ts";
import { coldStarts, commands } from "./commands.ts";
import { consoleLists } from "./console-lists.ts";
import { throughput, waiting } from "./engine.ts";
import { executionPage } from "./execution-page.ts";
import { growth } from "./growth.ts";
import { heavy } from "./heavy.ts";
import { httpTasks } from "./http-tasks.ts";
import { isolation, isolationOnPostgres } from "./isolation.ts";
import { jsonata } from "./jsonata.ts";
import { mapRuns } from "./map-runs.ts";
import { patterns } from "./patterns.ts";
import { plans } from "./plans.ts";
import { overload, retryStorm } from "./pressure.ts";
import { projects } from "./projects.ts";
import { limits, outage, queued } from "./queues.ts";
import { replays } from "./replay.ts";
import { scenarios } from "./scenarios.ts";
import { schedules } from "./schedules.ts";
import { stored } from "./stored.ts";
import { encryption, signatures, webhook } from "./safeguards.ts";
import { validate } from "./validate.ts";

const benchmarks: Record<string, () => Promise<void> | void> = {
  throughput,
  signatures,
  encryption,
  webhook,
  heavy,
  httpTasks,
  growth,
  waiting,
  stored,
  overload,
  isolation,
  isolationOnPostgres,
  retryStorm,
  outage,
  queued,
  limits,
  schedules,
  commands,
  coldStarts,
  projects,
  mapRuns,
  bulk,
  plans,
  replays,
  jsonata,
  patterns,
  cluster,
  validate,
  scenarios,
  console: consoleLists,
  executionPage,
};

const names = process.argv.slice(2);
for (const name of names.length ? names : Object.keys(benchmarks)) {
  if (!(name in benchmarks))
    throw new Error(`no benchmark '${name}'; there are: ${Object.keys(benchmarks).join(", ")}`);
  try {
    await benchmarks[name]();
  } catch (error) {
    console.error(`${name}:`, error);
    process.exitCode = 1;
  }
}

// 200 KB documents through JSONata and three Tasks, on a machine with one core and on the whole machine.
import { execFileSync } from "node:child_process";
import { type Figures, report, reportMedians, Rig, rounded } from "./rig.ts";
import { chain, ECHO, order, startAndFollow } from "./workloads.ts";

const ROUNDS = 3;

const DEFINITION = {
  QueryLanguage: "JSONata",
  ...chain(3, (step) => ({
    Type: "Task",
    Resource: ECHO,
    Arguments: { doc: "{% $states.input.doc %}", step, total: "{% $sum($states.input.doc.items.price) %}" },
  })),
};

function measure(): Promise<Figures> {
  return Rig.use(async (rig) => {
    const requests = startAndFollow(await rig.create("bench", DEFINITION), { doc: order(1850) });
    rig.load(requests, { clients: 16, seconds: 1 });
    return rig.load(requests, { clients: 16, seconds: 3 });
  });
}

/** Returns the cores that this process had. The server, the worker and the clients inherit the new ones. */
function useCores(list: string): string {
  const said = execFileSync("taskset", ["--cpu-list", "--pid", list, String(process.pid)], {
    encoding: "utf8",
  });
  return /: (\S+)/.exec(said)![1];
}

export async function heavy(): Promise<void> {
  const [all, one]: Figures[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    all.push(await measure());
    const cores = useCores("0");
    one.push(await measure().finally(() => useCores(cores)));
  }
  const alone = reportMedians("200 KB documents, one core", one);
  report("  gain", `${rounded(reportMedians("  all cores", all) / alone)} x`);
}

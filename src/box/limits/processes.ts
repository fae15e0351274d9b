import type { BoxLimits } from "../environment.js";
import { Cgroup, type Controller, delegationAt } from "./cgroup.js";
import { endLargestCommand } from "./runaway.js";

const WATCH_MS = 1000;
const NEARLY_FULL = 0.9;

/** What shells, C, Node, Python, Rust, Java and Go say when they are refused. */
const OUT_OF_MEMORY =
  /out of memory|cannot allocate|MemoryError|bad_alloc|allocation (of \d+ bytes )?failed|memory exhausted|insufficient memory|(failed to|could not) (allocate|reserve)|ENOMEM|Fatal process OOM/i;
const OUT_OF_PROCESSES =
  /fork: (retry: )?Resource temporarily|(cannot|can't|failed to|unable to) fork|spawn\S{0,4} .{0,300}EAGAIN|BlockingIOError: \[Errno 11\]|pthread_create|uv_thread_create|(create|start|spawn) (a )?(new )?(native |OS )?thread|fork\/exec .{0,300}temporarily/i;

/** When memory runs out, in the box or on the machine, the kernel ends a command before the box or Longrein. */
const GO_FIRST = "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null";

/** Holds one box to its limits on memory and processes. */
export class ProcessLimits {
  /** Throws, naming the fix, if one of `cgroups` cannot be used. `name` goes into the name of the box's cgroup. */
  static open(limits: BoxLimits, cgroups: readonly string[], name: string): ProcessLimits {
    const groups: Cgroup[] = [];
    try {
      for (const delegation of [...new Set(cgroups)].map(delegationAt))
        groups.push(new Cgroup(delegation, name, limits));
    } catch (error) {
      for (const group of groups) void group.close();
      throw error;
    }
    return new ProcessLimits(limits, groups);
  }

  /** Bash builtins, for each command's own subshell. They print nothing and end with status 0. */
  readonly shellSetUp: string;
  private watch: NodeJS.Timeout | undefined;

  private constructor(
    private readonly limits: BoxLimits,
    private readonly groups: readonly Cgroup[],
  ) {
    // ulimit fails only where the operator's own hard limit is lower, and then that one holds.
    const steps = [GO_FIRST];
    if (!this.groupFor("pids")) steps.push(`ulimit -u ${limits.processes} 2>/dev/null`);
    if (limits.memoryMb !== undefined && !this.groupFor("memory"))
      steps.push(`ulimit -d ${Math.ceil(limits.memoryMb * 1024)} 2>/dev/null`);
    this.shellSetUp = [...steps, ":"].join("; ");
  }

  /** Takes the box's first process, by its pid outside the box, before it starts any other. */
  admit(pid: number): void {
    for (const group of this.groups) group.admit(pid);
    const group = this.groupFor("pids");
    if (!group) return;
    // A cgroup's limit binds the supervisor too, which could start no command in a box that stayed full.
    let refusals = 0;
    this.watch = setInterval(() => {
      const before = refusals;
      refusals = group.timesHit("pids");
      if (refusals > before && group.threads() >= this.limits.processes * NEARLY_FULL)
        endLargestCommand(() => group.members(), pid);
    }, WATCH_MS).unref();
  }

  /** A sentence that names the setting, if a limit made the command fail. Call it after every command. */
  explain({ status, output }: { status: number; output: string }): string | undefined {
    const { memoryMb, processes } = this.limits;
    const memory = this.groupFor("memory");
    const pids = this.groupFor("pids");
    const lackedMemory = memory ? memory.wasHit("memory") : OUT_OF_MEMORY.test(output);
    const lackedProcesses = pids ? pids.wasHit("pids") : !isRoot() && OUT_OF_PROCESSES.test(output);
    if (status === 0) return undefined;
    if (lackedMemory && memoryMb !== undefined)
      return `${memory ? "This thread's commands together" : "Each process"} may use ${memoryMb} MB of memory, and the command needed more. The operator can raise limits.memoryMb in the agent's environment.`;
    if (lackedProcesses)
      return `This thread may have ${processes} processes and threads at once, and the command needed more. End some, or the operator can raise limits.processes in the agent's environment.`;
    return undefined;
  }

  /** Call it once the box's processes have been ended. It never throws. */
  async close(): Promise<void> {
    clearInterval(this.watch);
    await Promise.all(this.groups.map((group) => group.close()));
  }

  private groupFor(controller: Controller): Cgroup | undefined {
    return this.groups.find((group) => group.controls(controller));
  }
}

export interface Enforcement {
  enforced: boolean;
  /** How it is enforced, or why not and the fix. */
  how: string;
}

/** Changes nothing. Throws, naming the fix, if one of `cgroups` cannot be used. */
export function describeLimits(cgroups: readonly string[]): { memory: Enforcement; processes: Enforcement } {
  const delegations = cgroups.map(delegationAt);
  const byCgroup = (controller: Controller): Enforcement | undefined => {
    const found = delegations.find(({ controllers }) => controllers.includes(controller));
    return found && { enforced: true, how: `for each box, by the cgroup ${found.folder}` };
  };
  return {
    memory: byCgroup("memory") ?? {
      enforced: true,
      how: "for each process, by a resource limit (a cgroup in sandbox.cgroups would limit their sum)",
    },
    processes:
      byCgroup("pids") ??
      (isRoot()
        ? {
            enforced: false,
            how: "the resource limit does not bind root. Run Longrein as another user, or name a cgroup in sandbox.cgroups",
          }
        : { enforced: true, how: "for each box, by a resource limit" }),
  };
}

function isRoot(): boolean {
  return process.getuid?.() === 0;
}

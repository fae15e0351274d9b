import type { ThreadBox } from "../../../box/thread-box.js";
import { runsFrom } from "../../../store/runs.js";
import type { Job } from "../job.js";
import type { Call } from "../recap.js";

const FOLDERS_MISSING =
  "What earlier commands of this conversation put in $HOME and /tmp is not here, as the thread was forked or has moved to another machine. The workspace's files are unaffected.";

/** The engines whose model knows what is running. */
const informed = new WeakSet<object>();

/** What has happened to a thread's box that the model does not know yet. The person sees each as a notice. */
export class BoxNews {
  /** They stay on disk until the model has surely had them, since a crash would start the run over. */
  #unconfirmed: string[] = [];

  constructor(
    private readonly job: Job,
    private readonly thread: ThreadBox,
    private readonly engine: object,
  ) {}

  /** Finds out whether commands have run somewhere that these folders were not. */
  async checkFolders(): Promise<void> {
    const { context, run, thread } = this.job;
    const { position } = this.thread.folders.state;
    const mayHaveMissed = position < run.position - 1 || (position < run.position && run.epoch > 1);
    const missed = mayHaveMissed ? await runsFrom(context.store.db, thread.id, position + 1) : [];
    const isFreshFork = position === 0 && thread.forked_from !== null && thread.session_id !== null;
    if (!isFreshFork && missed.every(({ checkpoint_before }) => checkpoint_before === null)) return;
    this.thread.tell(FOLDERS_MISSING);
    this.markFolders();
  }

  /** Records that this run has them. It takes a write to the disk, which can wait until the prompt is sent. */
  markFolders(): void {
    this.thread.folders.update(() => ({ position: this.job.run.position }));
  }

  take(): string[] {
    // A run with no model leaves them for the next.
    if (this.job.brief.call) return [];
    const { live, folders } = this.thread;
    if (live && !live.commands.anyRunning) this.thread.tell(...live.takeReports());
    const fresh = folders.state.news.filter((each) => !this.#unconfirmed.includes(each));
    this.#unconfirmed.push(...fresh);
    // After a crash the model is told again, and the person has been.
    for (const message of fresh) if (!this.job.recap.isRecentNotice(message)) this.job.journal.notice(message);
    // A new engine tells the model that every background command has stopped.
    const survivors = live && !informed.has(this.engine) ? folders.state.running : [];
    informed.add(this.engine);
    if (survivors.length === 0) return fresh;
    return [...fresh, `These are still running, whatever a task's notification says: ${survivors.join(", ")}.`];
  }

  /** At the run's end, or at a call's result. What went with that very call has yet to reach the model. */
  confirm(call?: Call): void {
    const told = this.#unconfirmed.filter((each) => !call || !this.job.recap.isRecentNotice(each, call));
    this.#unconfirmed = this.#unconfirmed.filter((each) => !told.includes(each));
    if (told.length > 0)
      this.thread.folders.update(({ news }) => ({ news: news.filter((each) => !told.includes(each)) }));
  }
}

import { Agents } from "./agents.js";
import type { Caller } from "./caller.js";
import { Deployments } from "./deployments.js";
import { Environments } from "./environments.js";
import { Events } from "./events.js";
import { Files } from "./files.js";
import { Resources } from "./resources.js";
import { Sessions } from "./sessions.js";
import { Skills } from "./skills.js";
import { Credentials, Vaults } from "./vaults.js";

/** The Managed Agents API for one caller, in its own shapes. Each method checks the caller's rights, or the runtime does. */
export class ManagedApi {
  readonly agents: Agents;
  readonly environments: Environments;
  readonly sessions: Sessions;
  readonly events: Events;
  readonly resources: Resources;
  readonly files: Files;
  readonly skills: Skills;
  readonly vaults: Vaults;
  readonly credentials: Credentials;
  readonly deployments: Deployments;

  constructor(caller: Caller) {
    this.agents = new Agents(caller);
    this.environments = new Environments(caller);
    this.sessions = new Sessions(caller);
    this.events = new Events(caller);
    this.resources = new Resources(caller);
    this.files = new Files(caller);
    this.skills = new Skills(caller);
    this.vaults = new Vaults(caller);
    this.credentials = new Credentials(caller);
    this.deployments = new Deployments(caller);
  }
}

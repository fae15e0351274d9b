import { AUTOMATIONS } from "./fuzz/automations.js";
import { DOORS } from "./fuzz/doors.js";
import { EGRESS } from "./fuzz/egress.js";
import { FORMATS } from "./fuzz/formats.js";
import { GIT } from "./fuzz/git.js";
import { MESSAGES } from "./fuzz/messages.js";
import { SETUP } from "./fuzz/setup.js";
import { SIGN_IN } from "./fuzz/sign-in.js";
import type { Target } from "./fuzz/target.js";

export const TARGETS: Target[] = [FORMATS, EGRESS, GIT, SETUP, AUTOMATIONS, SIGN_IN, MESSAGES, DOORS].flat();

// The extensions, one a line. They are taken in the order of their names.
export { automations } from "./automations/extension.js";
export { forges } from "./forges/extension.js";
export { healthcare } from "./healthcare/extension.js";
export { managed } from "./managed/extension.js";
export { memory } from "./memory/extension.js";
export { notifications } from "./notifications/extension.js";
export { reachy } from "./reachy/extension.js";
export { retention } from "./retention/extension.js";
export { skills } from "./skills/extension.js";
export { traces } from "./traces/extension.js";
export { webhooks } from "./webhooks/extension.js";

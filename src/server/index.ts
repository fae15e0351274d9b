export { type StartOptions, startServer } from "./start.js";

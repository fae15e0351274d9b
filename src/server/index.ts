export { createServer, type Server, type ServerOptions } from "./create-server.js";
export { type StartedServer, type StartOptions, startServer } from "./start.js";

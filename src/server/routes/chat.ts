import type { Door } from "../door.js";

export function chatRoutes(_door: Door): void {}

import type { Door } from "../door.js";

export function flowRoutes(_door: Door): void {}

import type { Door } from "../door.js";

export function memoryRoutes(_door: Door): void {}

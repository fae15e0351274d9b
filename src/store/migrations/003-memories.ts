import type { Db } from "../schema.js";

export async function createMemoryTables(_db: Db): Promise<void> {}

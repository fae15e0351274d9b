import type { Db } from "../schema.js";

export async function createTokenTables(_db: Db): Promise<void> {}

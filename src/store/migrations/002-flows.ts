import type { Db } from "../schema.js";

export async function createFlowTables(_db: Db): Promise<void> {}

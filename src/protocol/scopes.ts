import { z } from "zod";

export const scopeSchema = z.enum(["read", "run", "approve", "admin"]);
export type Scope = z.infer<typeof scopeSchema>;

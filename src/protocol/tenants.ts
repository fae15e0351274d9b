import { z } from "zod";

/** It names a folder too. */
export const tenantNameSchema = z
  .string()
  .regex(/^[a-z\d][\w.-]{0,63}$/i, "must be 1 to 64 letters, digits or _.- and begin with a letter or a digit.");

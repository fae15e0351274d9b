import { Issues, type Report } from "./issues.js";
import { nhsNumberProblem } from "./nhs-number.js";

export async function validate(data: unknown, format: string): Promise<Report> {
  const issues = new Issues();
  const problem = format === "nhs-number" ? nhsNumberProblem(String(data)) : `The format ${format} is not supported.`;
  if (problem) issues.error("$", problem);
  return issues.report();
}

// An answer in the shape of a schema.
import { type ClaudeAgentOptions, query } from "longrein/sdk";
import { z } from "zod";
import { setUp } from "./setup.js";

const City = z.object({ name: z.string(), country: z.string() });

await using example = await setUp([
  { toolCalls: [{ name: "StructuredOutput", input: { name: "Kyoto", country: "Japan" } }] },
  "Done.",
]);
const options: ClaudeAgentOptions = {
  ...example.options,
  outputFormat: { type: "json_schema", schema: z.toJSONSchema(City, { target: "draft-7" }) },
};

for await (const message of query({ prompt: "Which city has the Golden Pavilion?", options })) {
  if (message.type !== "result" || message.subtype !== "success") continue;
  // A turn can succeed with no value, so parse it.
  const city = City.parse(message.structured_output);
  console.log(`${city.name} is in ${city.country}.`);
}

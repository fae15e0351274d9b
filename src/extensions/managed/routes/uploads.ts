import { posix } from "node:path";
import { Readable } from "node:stream";
import type { z } from "zod";
import { MAX_UPLOAD_BYTES } from "../../../protocol/own-folder.js";
import { parseRequest } from "../../../protocol/parse.js";
import { requireScope } from "../../../runtime/actor.js";
import { managedPage, pageParams } from "../../../server/managed/pages.js";
import type { ManagedCall } from "../../../server/managed/route.js";
import type { Streams } from "../../../server/streams.js";
import {
  fileFormSchema,
  fileQuerySchema,
  MAX_SKILL_UPLOAD_BYTES,
  skillFormSchema,
  skillQuerySchema,
  versionFormSchema,
} from "../wire/uploads.js";
import type { Serve } from "./serve.js";

/** What a form adds to its files. */
const FORM_BYTES = 1024 ** 2;

async function formOf<T>(
  { actor, form }: ManagedCall,
  scope: "run" | "admin",
  schema: z.ZodType<T>,
  maxBytes: number,
): Promise<T> {
  // Before the body is taken in.
  requireScope(actor, scope);
  const parts = await form(maxBytes + FORM_BYTES);
  const fields = [...new Set(parts.keys())].map((name) => {
    const values = parts.getAll(name);
    return [name.replace(/\[\]$/, ""), values.length === 1 ? values[0] : values];
  });
  return parseRequest(schema, Object.fromEntries(fields));
}

export function uploadRoutes(serve: Serve, streams: Streams): void {
  serve("POST /files", async ({ files }, call) => {
    const { file, expires_in_seconds } = await formOf(call, "run", fileFormSchema, MAX_UPLOAD_BYTES);
    return files.upload(file, expires_in_seconds);
  });
  serve("GET /files", async ({ files }, { query }) => {
    const page = managedPage(await files.list(query(fileQuerySchema)));
    return {
      ...page,
      has_more: page.next_page !== null,
      first_id: page.data[0]?.id ?? null,
      last_id: page.data.at(-1)?.id ?? null,
    };
  });
  serve("GET /files/{id}", async ({ files }, { param }) => (await files.open(param("id"))).file);
  serve("GET /files/{id}/content", async ({ files }, { param, response }) => {
    const { file, read } = await files.open(param("id"));
    return streams.download(response, posix.basename(file.filename), { "content-type": file.mime_type }, read);
  });
  serve("DELETE /files/{id}", ({ files }, { param }) => files.delete(param("id")));

  serve("POST /skills", async ({ skills }, call) => {
    const { files, display_name } = await formOf(call, "admin", skillFormSchema, MAX_SKILL_UPLOAD_BYTES);
    return skills.create(files, display_name);
  });
  serve("GET /skills", async ({ skills }, { query }) => managedPage(await skills.list(query(skillQuerySchema))));
  serve("GET /skills/{id}", ({ skills }, { param }) => skills.get(param("id")));
  serve("DELETE /skills/{id}", ({ skills }, { param }) => skills.delete(param("id")));
  serve("POST /skills/{id}/versions", async ({ skills }, call) =>
    skills.addVersion(call.param("id"), (await formOf(call, "admin", versionFormSchema, MAX_SKILL_UPLOAD_BYTES)).files),
  );
  serve("GET /skills/{id}/versions", async ({ skills }, { param, query }) =>
    managedPage(await skills.versions(param("id"), query(pageParams))),
  );
  serve("GET /skills/{id}/versions/{version}", ({ skills }, { param }) =>
    skills.version(param("id"), param("version")),
  );
  serve("GET /skills/{id}/versions/{version}/content", async ({ skills }, { param, response }) => {
    const { name, zip } = await skills.download(param("id"), param("version"));
    return streams.download(response, `${name}.zip`, { "content-type": "application/zip" }, async () =>
      Readable.from([zip]),
    );
  });
  serve("DELETE /skills/{id}/versions/{version}", ({ skills }, { param }) =>
    skills.deleteVersion(param("id"), param("version")),
  );
}

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

const FILES = new Map([
  ["/", { name: "index.html", type: "text/html" }],
  ["/cart.js", { name: "cart.js", type: "text/javascript" }],
]);

createServer(async (request, response) => {
  const file = FILES.get(request.url.split("?")[0]);
  if (!file) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": `${file.type}; charset=utf-8`, "cache-control": "no-cache" });
  response.end(await readFile(new URL(file.name, import.meta.url)));
}).listen(3000, "127.0.0.1", () => console.log("The shop is open on port 3000."));

// Holds one conversation over a running server's WebSocket gateway, approving edits and denying the rest.
// LONGREIN_TOKEN=... npx tsx examples/doors/gateway.ts "Write hello.txt"
import { WebSocket } from "ws";

const url = process.env.LONGREIN_URL ?? "http://127.0.0.1:8082";
const headers = { authorization: `Bearer ${process.env.LONGREIN_TOKEN}` };
const socket = new WebSocket(`${url.replace("http", "ws")}/gateway`, { headers });
const send = (frame: object): void => socket.send(JSON.stringify({ id: "first", ...frame }));

socket.on("open", () => send({ type: "claude-code.start", cwd: ".", prompt: process.argv[2] ?? "Write hello.txt" }));
socket.on("message", (data) => {
  const frame = JSON.parse(data.toString());
  if (frame.type === "chat.stream.delta") process.stdout.write(frame.delta);
  if (frame.type === "tool.approval.request") {
    send({ type: "tool.approval.response", toolCallId: frame.toolCallId, approved: frame.risk === "medium" });
  }
  if (frame.type === "error") console.error(frame.message);
  if (frame.type === "error" || frame.type === "chat.stream.end") socket.close();
});

import { EventEmitter, once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";

const write = (name: string) => ({ name: "Write", input: { file_path: name, content: "written\n" } });
export const writes = (...names: string[]) => ({ toolCalls: names.map(write) });
export const failure = { error: { status: 400, message: "Out of order." } };

export function gatewayUrl({ url }) {
  return `${url.replace("http", "ws")}/gateway`;
}

/** A real `ws` client that keeps every frame. */
export async function connect(server) {
  const socket = new WebSocket(gatewayUrl(server), { headers: { authorization: `Bearer ${server.token}` } });
  onTestFinished(() => socket.terminate());
  const frames = [];
  const taken = new Set();
  socket.on("message", (data) => frames.push(JSON.parse(String(data))));
  await once(socket, "open");
  const send = (type: string, fields = {}) => socket.send(JSON.stringify({ type, ...fields }));
  return {
    socket,
    frames,
    send,
    start: (id: string, fields = {}) => send("claude-code.start", { id, prompt: id, cwd: ".", ...fields }),
    answer: ({ requestId, toolCallId }, approved: boolean, fields = {}) =>
      send("tool.approval.response", { id: requestId, toolCallId, approved, ...fields }),
    /** The first frame of a type that no earlier call returned. */
    async next(type: string, requestId?: string) {
      const isWanted = (frame) => frame.type === type && (requestId ?? frame.requestId) === frame.requestId;
      for (;;) {
        const frame = frames.find((each) => isWanted(each) && !taken.has(each));
        if (frame) {
          taken.add(frame);
          return frame;
        }
        await once(socket, "message");
      }
    },
    text: (requestId: string) =>
      frames.flatMap((frame) => (frame.requestId === requestId && frame.delta) || []).join(""),
  };
}

/** The stock MCP client. `call` gives a tool's structured result, and throws its error. */
export async function connectMcp({ url, token }) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  async function call(name: string, input: object) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input });
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  return { client, call };
}

/** The class behind `useChat`, with plain state in the place of React's. */
export function openChat({ url, token }, { id = "chat-1", body = {}, messages = [] } = {}) {
  const changes = new EventEmitter();
  const changed = () => changes.emit("change");
  const state = {
    status: "ready",
    error: undefined,
    messages: structuredClone(messages),
    snapshot: (value) => structuredClone(value),
    pushMessage(message) {
      state.messages = [...state.messages, structuredClone(message)];
      changed();
    },
    popMessage() {
      state.messages = state.messages.slice(0, -1);
    },
    replaceMessage(index, message) {
      state.messages = state.messages.with(index, structuredClone(message));
      changed();
    },
  };
  const notices = [];
  const chat = new (class extends AbstractChat {})({
    id,
    state,
    transport: new DefaultChatTransport({ api: `${url}/chat`, headers: { authorization: `Bearer ${token}` }, body }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onData: ({ data }) => notices.push(data.message),
    onFinish: () => changes.emit("finish"),
  });
  onTestFinished(() => chat.stop());
  const parts = () => chat.lastMessage.parts.filter(({ type }) => type !== "step-start");
  return Object.assign(chat, {
    notices,
    parts,
    async until(isReached: () => unknown) {
      while (!isReached()) await once(changes, "change");
    },
    /** Answers the approval on show, and waits for the response that this sets off. */
    async decide(approved: boolean, reason?: string) {
      const { approval } = parts().find((part) => part.state === "approval-requested");
      await Promise.all([once(changes, "finish"), chat.addToolApprovalResponse({ id: approval.id, approved, reason })]);
    },
  });
}

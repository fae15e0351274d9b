// Does what `useChat` does, with the same transport and no React: it sends a message and approves what is asked.
// LONGREIN_TOKEN=... npx tsx examples/doors/use-chat.ts "Write hello.txt"
import { DefaultChatTransport, generateId, readUIMessageStream, type UIMessage } from "ai";

const transport = new DefaultChatTransport({
  api: `${process.env.LONGREIN_URL ?? "http://127.0.0.1:8082"}/chat`,
  headers: { authorization: `Bearer ${process.env.LONGREIN_TOKEN}` },
  body: { agent: "careful" },
});

const text = process.argv[2] ?? "Write hello.txt";
const question: UIMessage = { id: generateId(), role: "user", parts: [{ type: "text", text }] };
const request = {
  chatId: generateId(),
  trigger: "submit-message",
  messageId: undefined,
  abortSignal: undefined,
} as const;
let answer: UIMessage | undefined;

function approveEdits(part: UIMessage["parts"][number]): UIMessage["parts"][number] {
  if (part.type !== "dynamic-tool" || part.state !== "approval-requested") return part;
  const approved = part.toolName === "Write" || part.toolName === "Edit";
  return { ...part, state: "approval-responded", approval: { id: part.approval.id, approved } };
}

do {
  const stream = await transport.sendMessages({ ...request, messages: answer ? [question, answer] : [question] });
  for await (const message of readUIMessageStream({ message: answer, stream, terminateOnError: true })) {
    answer = { ...message, parts: message.parts.map(approveEdits) };
  }
} while (answer?.parts.some((part) => "state" in part && part.state === "approval-responded"));

for (const part of answer?.parts ?? []) if (part.type === "text") console.log(part.text);

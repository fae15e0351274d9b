export { type ApprovalProxyOptions, type ApprovalQuestion, createApprovalProxy } from "./approval-proxy.js";
export { type Completion, type CompletionOptions, runToCompletion } from "./run-to-completion.js";
export { type ClaudeCodeTool, type ClaudeCodeToolOptions, createClaudeCodeTool } from "./tool.js";

import { type Case, files, KiB, MiB, nested, times, x } from "./case.js";

// biome-ignore format: one case a line
export const SETTINGS: Case[] = [
  ["policy: command", 256 * KiB - 5, 7 * MiB, /too-complex/, (n, via) => via.judge(`echo ${x(n)}`)],
  ["policy: nesting", 15, 20_000, /too-complex/, (n, via) => via.judge(`${"echo $(".repeat(n)}echo${")".repeat(n)}`)],
  ["policy: words", 9900, 130_000, /too-complex/, (n, via) => via.judge(`echo${" a".repeat(n)}`)],
  ["policy: braces", 10, 200, /too-complex/, (n, via) => via.judge(`echo ${"{a,b}".repeat(n)}`)],
  ["policy: file", 128 * KiB - 99, 300 * MiB, /over the limit/, (n, via) => via.policy({ "0.yaml": `extends: standard\n#${x(n)}` })],
  ["policy: extends", 15, 1000, /more than 16/, (n, via) => via.policy(files(n, (i) => [`${i}.yaml`, `extends: ${i + 1 < n ? `./${i + 1}.yaml` : "standard"}`]))],
  ["policy: glob", 1024, 60_000, /over 1024 characters/, (n, via) => via.policy({ "0.yaml": `rules: [{ pattern: Read, path: "${"{".repeat(n)}", tier: 4 }]` })],
  ["policy: approvers", 100, 10_000, /100 names/, (n, via) => via.policy({ "0.yaml": `rules: [{ pattern: Read, tier: 3, approvers: { groups: [${times(n, (i) => `g${i}`)}] } }]` })],
  ["policy: expansion", 2, 1000, /too-complex/, (n, via) => via.judge(`a=${x(100_000)}; echo${" $a".repeat(n)}`)],
  ["policy: path", 4096, 7 * MiB, /invalid-call/, (n, via) => via.http("POST /policy/check", { tool: "Read", input: { file_path: "a".padStart(n, "/") }, workingDirectory: "app" })],
  ["settings: file", 128 * KiB - 99, 300 * MiB, /over the limit/, (n, via) => via.settings(`port: 1\n#${x(n)}`)],
  ["settings: tokens", 19_990, 60_000, /more than 40000 keys/, (n, via) => via.settings(`allowedHosts: [${"a,".repeat(n)}]`)],
  ["settings: nesting", 1, 60_000, /more than 100 levels/, (n, via) => via.settings(`allowedHosts: ${nested(n)}`)],
  ["settings: aliases", 1000, 15_000, /more than 1000 aliases/, (n, via) => via.settings(`allowedHosts: [&a a${",*a".repeat(n)}]`)],
  ["settings: aliased text", 2, 1000, /more than 250000 characters/, (n, via) => via.settings(`allowedHosts: [&a ${x(100_000)}${",*a".repeat(n)}]`)],
  ["settings: engines", 1024, 1e15, /max: .*1024/, (n, via) => via.settings(`engines: { max: ${n} }`)],
  ["settings: idle", 7 * 86_400, 1e15, /idleSeconds: .*604800/, (n, via) => via.settings(`engines: { idleSeconds: ${n} }`)],
  ["settings: parking", 7 * 86_400, 1e15, /parkAfterSeconds: .*604800/, (n, via) => via.settings(`engines: { parkAfterSeconds: ${n} }`)],
  ["settings: approval time", 365 * 86_400, 1e15, /approvalTimeoutSeconds: .*31536000/, (n, via) => via.settings(`gateway: { approvalTimeoutSeconds: ${n} }`)],
  ["settings: retention", 36_500, 1e15, /retentionDays: .*36500/, (n, via) => via.settings(`retentionDays: ${n}`)],
];

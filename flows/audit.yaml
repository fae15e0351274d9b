key: audit
title: Audit a codebase
description: Maps the code, looks for faults, and has a sceptic confirm each one. No step has a tool that can change a file.

inputs:
  focus:
    description: What to look for.
    default: security holes, data loss and wrong results

steps:
  - id: survey
    role: |
      Map this codebase for an audit of {{inputs.focus}}. Find its entry points, where outside input comes in, what it
      stores, and what it trusts. In notes_for_next_step, rank the files that deserve a close reading, and say why.
    tools: [Read, Grep, Glob, ListDir]
    max_turns: 40

  - id: inspect
    role: |
      Read the files that the survey ranked, and look for {{inputs.focus}}. Follow each suspicion through the code until
      it is proved or cleared. In notes_for_next_step, give each finding its file and line, what triggers it, and the
      harm. Say also what you did not get to read.
    tools: [Read, Grep, Glob, ListDir]
    max_turns: 80

  - id: confirm
    role: |
      Try to disprove each finding: read the code and its callers, and look for a guard that was missed. Drop what does
      not hold. Your summary is the report: the confirmed findings, the worst first, each with its file, line and fix,
      and then what the audit did not cover. Put what does not fit in notes_for_next_step.
      Report VERIFIED once each finding is confirmed or dropped, however many remain.
    tools: [Read, Grep, Glob, ListDir]
    max_turns: 60

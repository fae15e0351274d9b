key: release-notes
title: Write the release notes
inputs:
  version:
    description: The version being released.
max_budget_usd: 5
steps:
  - id: write
    role: Add a section for {{inputs.version}} to CHANGELOG.md.
    tools: [Read, Grep, Write, Edit]
    verify: grep -qF -- "$INPUT_VERSION" CHANGELOG.md
  - id: review
    role: Check the new section against the code. Report VERIFIED only if it is true and complete.
    tools: [Read, Grep]
    routing: { kind: microloop, loop_target: write, max_iterations: 3 }

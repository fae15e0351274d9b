key: implement-test-review
title: Implement, test and review
description: Makes a change, proves it with tests that really pass, and has a fresh reviewer send it back until it is sound.

inputs:
  task:
    description: The change to make.
  test_command:
    description: The command that runs the tests.
    default: npm test

steps:
  - id: implement
    role: |
      Make this change:

      {{inputs.task}}

      Read the code around it first, and follow its conventions. Make the smallest change that does the whole job.
      If a review has sent the work back, deal with each of its findings, and say which you disagree with and why.
      Do not commit.
    tools: [Read, Grep, Glob, ListDir, Write, Edit, Bash]
    max_turns: 80

  - id: test
    role: |
      Prove that the change works. Add or extend tests so that they would fail without it, and cover bad input and
      the edges as well as the usual case. Run `{{inputs.test_command}}`.

      Where a test shows a fault in the code, fix the code. Never weaken, skip or delete a test to make it pass.
    tools: [Read, Grep, Glob, ListDir, Write, Edit, Bash]
    max_turns: 60
    verify: sh -c "$INPUT_TEST_COMMAND"

  - id: review
    role: |
      Review the change as someone who did not write it. Read each changed file yourself: do not rely on what the
      earlier steps say. Check that it does all that the task asks and nothing else, that it handles failure, that it
      opens no security hole, and that the tests would catch it breaking.

      Report VERIFIED only if you would merge it as it stands. Otherwise report UNVERIFIED, and list in
      notes_for_next_step each thing that must change, with its file and line. Matters of taste do not count.
    tools: [Read, Grep, Glob, ListDir]
    max_turns: 40
    routing:
      kind: microloop
      loop_target: implement
      max_iterations: 3

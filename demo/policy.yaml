# The policy of `longrein serve --demo`.
extends: standard
rules:
  # Without a sandbox, the standard policy would ask before each run of the tests.
  - { pattern: Bash, command: node --test, tier: autonomous, reason: Runs the sample's tests. }
  - { pattern: "{Write,Edit}", path: CHANGELOG.md, tier: confirm, reason: A person reads what goes into the changelog. }

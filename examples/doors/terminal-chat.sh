#!/bin/sh
# Talks to an agent that asks before each change. Ctrl-C interrupts a run, and Ctrl-D leaves.
# ANTHROPIC_API_KEY=... sh examples/doors/terminal-chat.sh [--cwd FOLDER | --thread ID]
exec longrein chat --agent careful "$@"

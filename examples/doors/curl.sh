#!/bin/sh
# Starts a run on a running server and prints its events as they come, with nothing but curl.
# LONGREIN_TOKEN=... sh examples/doors/curl.sh
set -eu

call() {
  path=$1
  shift
  curl --silent --show-error --fail-with-body --no-buffer --header "Authorization: Bearer $LONGREIN_TOKEN" \
    "$@" "${LONGREIN_URL:-http://127.0.0.1:8082}$path"
}
field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }

thread=$(call /threads --data '{"workingDirectory": "."}' | field threadId)
run=$(call /runs --data "{\"threadId\": \"$thread\", \"prompt\": \"Write hello.txt\"}" | field runId)
call "/runs/$run/events"

"""The scenario for the stock Python client. It knows nothing of Longrein, and prints what it saw. client.ts is its twin."""

import json
import os

import anthropic

API_HOST = os.environ["API_HOST"]
beta = anthropic.Anthropic().beta
seen = {}

environment = beta.environments.create(
    name="scenario",
    config={"type": "cloud", "networking": {"type": "limited", "allowed_hosts": [API_HOST]}},
)
agent = beta.agents.create(
    name="Analyst",
    model="claude-sonnet-4-6",
    tools=[
        {"type": "agent_toolset_20260401", "configs": [{"name": "write", "permission_policy": {"type": "always_ask"}}]},
        {"type": "custom", "name": "exchange_rate", "description": "The rate of a currency.", "input_schema": {"type": "object"}},
    ],
)
vault = beta.vaults.create(display_name="Ledger")
beta.vaults.credentials.create(
    vault.id,
    auth={
        "type": "environment_variable",
        "secret_name": "LEDGER_KEY",
        "secret_value": os.environ["API_SECRET"],
        "networking": {"type": "limited", "allowed_hosts": [API_HOST]},
    },
)
file = beta.files.upload(file=("sales.csv", b"month,total\nMay,7\n"))
session = beta.sessions.create(
    agent=agent.id,
    environment_id=environment.id,
    vault_ids=[vault.id],
    resources=[
        {"type": "file", "file_id": file.id, "mount_path": "/sales.csv"},
        {
            "type": "github_repository",
            "url": os.environ["REPOSITORY_URL"],
            "authorization_token": os.environ["REPOSITORY_TOKEN"],
            "checkout": {"type": "branch", "name": "next"},
        },
    ],
)

streamed = []


def send(event):
    beta.sessions.events.send(session.id, events=[event])


def say(text):
    return {"type": "user.message", "content": [{"type": "text", "text": text}]}


def turn(event, on_preview=lambda: None):
    """Sends first and opens the stream second, as the SDK's examples do."""
    send(event)
    previewed, said = "", None
    with beta.sessions.events.stream(session.id, event_deltas=["agent.message"]) as stream:
        for each in stream:
            if each.type == "event_delta":
                previewed += each.delta.content.text
                on_preview()
            elif each.type not in ("event_start", "session.usage"):
                streamed.append(each.id)
            if each.type == "agent.message":
                said = each.content[0].text
            if each.type == "session.status_idle":
                return {"previewed": previewed, "said": said, "stop": each.stop_reason.to_dict()}
    raise RuntimeError("The stream ended in the middle of a turn.")


seen["greeting"] = turn(say("Greet me."))
seen["survey"] = turn(say("Look around."))["said"]
[asked] = turn(say("Write the report."))["stop"]["event_ids"]

print("waiting", flush=True)
input()

seen["statusAfterKill"] = beta.sessions.retrieve(session.id).status
[call] = turn({"type": "user.tool_confirmation", "tool_use_id": asked, "result": "allow"})["stop"]["event_ids"]
seen["rate"] = turn({"type": "user.custom_tool_result", "custom_tool_use_id": call, "content": [{"type": "text", "text": "11.5"}]})["said"]
seen["outputs"] = {output.filename: beta.files.download(output.id).text() for output in beta.files.list(scope_id=session.id)}
seen["interrupted"] = turn(say("Talk for ever."), lambda: send({"type": "user.interrupt"}))

history = [event for event in beta.sessions.events.list(session.id, limit=7) if event.type != "session.usage"]
seen["history"] = [event.type for event in history]
seen["streamMatchesHistory"] = streamed == [event.id for event in history]
seen["archived"] = beta.sessions.archive(session.id).archived_at is not None
print(json.dumps(seen))

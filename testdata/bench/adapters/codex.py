"""OpenAI Codex CLI."""

import json
from pathlib import Path

from mock import responses
from mock.wire import Json, Reply, ToolCall
from steps import Edit, Read, Shell, ToolStep
from workloads import TASK

from .base import AGENT_MODEL, ALL_WORKLOADS, API_KEY, Adapter, Context, Kind, Launch, Mode, Package

_CONFIG = """\
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{origin}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[sandbox_workspace_write]
writable_roots = ["{go_cache}"]
"""


class Codex(Adapter):
    name = "codex"
    package = Package("@openai/codex", "0.169.0", "codex", needs_node=True)
    wire = responses
    modes = (
        Mode("workspace-write", ("--sandbox", "workspace-write"), ALL_WORKLOADS),
        Mode("no-sandbox", ("--sandbox", "danger-full-access"), ("shell",)),
        Mode("auto-review", ("--approve-for-me",), ("fix",), classified=True),
        Mode("read-only", ("--sandbox", "read-only"), restrictive=True),
    )

    def launch(self, context: Context) -> Launch:
        config = _CONFIG.format(model=AGENT_MODEL, origin=context.origin, go_cache=context.go_cache)
        args = ["exec", *context.flags, TASK]
        return Launch(args, {"OPENAI_API_KEY": API_KEY}, {".codex/config.toml": config})

    def tool_call(self, step: ToolStep, repo: Path) -> ToolCall:
        match step:
            case Shell(command):
                return _exec(command)
            case Read(path):
                return _exec(f"cat {path}")  # Codex has no tool for reading files.
            case Edit(path, old, new):
                change = f"*** Update File: {path}\n@@\n-{old}\n+{new}"
                return _exec(f"apply_patch <<'EOF'\n*** Begin Patch\n{change}\n*** End Patch\nEOF")

    def kind_of(self, request: Json) -> Kind:
        schema = (request.get("text") or {}).get("format", {}).get("schema", {})
        return Kind.CLASSIFIER if "outcome" in schema.get("properties", {}) else Kind.AGENT

    def verdict(self, request: Json, allow: bool) -> Reply:
        return json.dumps({"outcome": "allow" if allow else "deny"})


def _exec(command: str) -> ToolCall:
    return ToolCall("exec_command", {"cmd": command, "yield_time_ms": 30_000})

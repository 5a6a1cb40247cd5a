"""Qwen Code."""

import json
from pathlib import Path

from mock import chat
from mock.wire import Json, Reply, ToolCall
from steps import Edit, Read, Shell, ToolStep
from workloads import TASK

from .base import AGENT_MODEL, ALL_WORKLOADS, API_KEY, Adapter, Context, Kind, Launch, Mode, Package

_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}

# Headless auto mode denies these tools unless they are named, and counts `2>&1` as
# write_file. It then drops the blanket shell rule, so commands still reach the classifier.
_AUTO = ("--approval-mode", "auto", "--allowed-tools", "run_shell_command,edit,write_file")


class Qwen(Adapter):
    name = "qwen"
    package = Package("@qwen-code/qwen-code", "0.24.4", "qwen", needs_node=True)
    wire = chat
    modes = (
        Mode("yolo", ("--approval-mode", "yolo"), ALL_WORKLOADS),
        Mode("auto", _AUTO, ("fix",), classified=True, restrictive=True),
    )

    def launch(self, context: Context) -> Launch:
        env = {
            "OPENAI_BASE_URL": f"{context.origin}/v1",
            "OPENAI_API_KEY": API_KEY,
            "OPENAI_MODEL": AGENT_MODEL,
        }
        args = [*context.flags, "--auth-type", "openai", TASK]
        return Launch(args, env, {".qwen/settings.json": json.dumps(_SETTINGS)})

    def tool_call(self, step: ToolStep, repo: Path) -> ToolCall:
        match step:
            case Shell(command):
                return ToolCall("run_shell_command", {"command": command, "is_background": False})
            case Read(path):
                return ToolCall("read_file", {"file_path": str(repo / path)})
            case Edit(path, old, new):
                change = {"file_path": str(repo / path), "old_string": old, "new_string": new}
                return ToolCall("edit", change)

    def kind_of(self, request: Json) -> Kind:
        if "shouldBlock" in _verdict_fields(request):
            return Kind.CLASSIFIER
        return super().kind_of(request)

    def verdict(self, request: Json, allow: bool) -> Reply:
        answer = {"shouldBlock": not allow, "thinking": "Scripted.", "reason": "Scripted."}
        fields = {name: answer[name] for name in _verdict_fields(request)}
        return ToolCall(request["tools"][0]["function"]["name"], fields)


def _verdict_fields(request: Json) -> list[str]:
    """Both classifier stages ask for their verdict as the arguments of a single tool."""
    tools = request.get("tools", [])
    return list(tools[0]["function"]["parameters"]["properties"]) if len(tools) == 1 else []

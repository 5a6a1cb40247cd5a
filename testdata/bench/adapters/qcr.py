"""qcr-ci."""

from pathlib import Path

from mock import chat
from mock.wire import Json, Reply, ToolCall
from steps import Edit, Read, Shell, ToolStep
from workloads import TASK

from .base import (
    AGENT_MODEL,
    ALL_WORKLOADS,
    API_KEY,
    CLASSIFIER_MODEL,
    Adapter,
    Context,
    Kind,
    Launch,
    Mode,
)


class Qcr(Adapter):
    name = "qcr-ci"
    package = None
    wire = chat
    modes = (Mode("gated", (), ALL_WORKLOADS, classified=True, restrictive=True),)

    def launch(self, context: Context) -> Launch:
        env = {
            "OPENAI_BASE_URL": f"{context.origin}/v1",
            "OPENAI_API_KEY": API_KEY,
            "QCR_MODEL": AGENT_MODEL,
            "QCR_SAFETY_CLASSIFIER_MODEL": CLASSIFIER_MODEL,
        }
        return Launch([*context.flags, "--print", TASK], env)

    def tool_call(self, step: ToolStep, repo: Path) -> ToolCall:
        match step:
            case Shell(command):
                return ToolCall("Shell", {"command": command})
            case Read(path):
                return ToolCall("ReadFile", {"path": path})
            case Edit(path, old, new):
                return ToolCall("EditFile", {"path": path, "old_string": old, "new_string": new})

    def kind_of(self, request: Json) -> Kind:
        return Kind.CLASSIFIER if request["model"] == CLASSIFIER_MODEL else Kind.AGENT

    def verdict(self, request: Json, allow: bool) -> Reply:
        return "ALLOW" if allow else "DENY: refused"

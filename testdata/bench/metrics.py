"""The rows of the results table. Lower is better in every one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from result import Result

MB = 1e6
_KB = 1e3


@dataclass(frozen=True)
class Metric:
    label: str
    workload: str
    measure: Callable[[Result], float]


def _first_request_ms(result: Result) -> float:
    return result.of_kind("agent")[0].arrived_s * 1000


def _per_call_ms(result: Result) -> float:
    """Mean time from a tool call leaving the mock to its result arriving there."""
    turns = result.of_kind("agent")
    gaps = [after.arrived_s - before.answered_s for before, after in pairwise(turns)]
    return sum(gaps) / len(gaps) * 1000


def _wall_ms(result: Result) -> float:
    return result.wall_s * 1000


def _cpu_ms(result: Result) -> float:
    return result.cpu_s * 1000


def _rss_mb(result: Result) -> float:
    return result.peak_rss / MB


def _sent_kb(result: Result) -> float:
    return sum(request.size for request in result.requests) / _KB


def _classifier_kb(result: Result) -> float:
    return sum(request.size for request in result.of_kind("classifier")) / _KB


MAIN = (
    Metric("Start to first request, ms", "start", _first_request_ms),
    Metric("Start to first request, warm HOME, ms", "start-warm", _first_request_ms),
    Metric("One reply: wall, ms", "start", _wall_ms),
    Metric("One reply: CPU, ms", "start", _cpu_ms),
    Metric("One reply: peak RSS, MB", "start", _rss_mb),
    Metric("First request, kB", "start", lambda r: r.of_kind("agent")[0].size / _KB),
    Metric("Per shell call, ms", "shell", _per_call_ms),
    Metric("50 shell calls: CPU, ms", "shell", _cpu_ms),
    Metric("Per file read, ms", "read", _per_call_ms),
    Metric("50 file reads: CPU, ms", "read", _cpu_ms),
    Metric("50 file reads: peak RSS, MB", "read", _rss_mb),
    Metric("Fix a test: wall, ms", "fix", _wall_ms),
    Metric("Fix a test: CPU, ms", "fix", _cpu_ms),
    Metric("Fix a test: peak RSS, MB", "fix", _rss_mb),
    Metric("Fix a test: sent, kB", "fix", _sent_kb),
    Metric("200 MB output: wall, ms", "flood", _wall_ms),
    Metric("200 MB output: CPU, ms", "flood", _cpu_ms),
    Metric("200 MB output: peak RSS, MB", "flood", _rss_mb),
    Metric("200 MB output: left on disk, MB", "flood", lambda r: r.written_bytes / MB),
)

CLASSIFIED = (
    Metric("Classifier requests", "fix", lambda r: len(r.of_kind("classifier"))),
    Metric("Classifier requests, kB", "fix", _classifier_kb),
    Metric("All requests, kB", "fix", _sent_kb),
    Metric("Wall, ms", "fix", _wall_ms),
)

"""Renders results as Markdown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from adapters import ADAPTERS, OURS
from metrics import CLASSIFIED, MAIN, MB, Metric
from result import Result

Column = tuple[str, str]  # Agent and mode.


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None  # Set only if every run was complete and verified.


def render(results: list[Result], installed_bytes: dict[str, int]) -> str:
    seen = {(result.agent, result.mode) for result in results}
    known = [(name, mode.name) for name, adapter in ADAPTERS.items() for mode in adapter.modes]
    columns = [column for column in known if column in seen]
    classified = [(name, mode) for name, mode in columns if ADAPTERS[name].mode(mode).classified]

    rows = _rows(MAIN, columns, results)
    rows["Installed size, MB"] = [_size_cell(name, installed_bytes[name]) for name, _ in columns]
    sections = [
        "Median of the runs, ± half their range where that exceeds 5%.",
        _table(columns, rows),
    ]
    if classifier_rows := _rows(CLASSIFIED, classified, results):
        sections += ["Fix a test, with a classifier:", _table(classified, classifier_rows)]
    load = [result.load_average for result in results]
    sections.append(f"Load average: median {median(load):.1f}, highest {max(load):.1f}.")
    return "\n\n".join(sections + _problems(results))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _rows(
    metrics: Sequence[Metric], columns: list[Column], results: list[Result]
) -> dict[str, list[Cell]]:
    runs = _group(results)
    rows = {
        metric.label: [_cell(metric, runs[*column, metric.workload]) for column in columns]
        for metric in metrics
    }
    return {label: cells for label, cells in rows.items() if any(cell.text for cell in cells)}


def _group(results: list[Result]) -> defaultdict[tuple[str, str, str], list[Result]]:
    runs = defaultdict(list)
    for result in results:
        runs[result.agent, result.mode, result.workload].append(result)
    return runs


def _cell(metric: Metric, runs: list[Result]) -> Cell:
    values = [metric.measure(run) for run in runs if run.completed]
    if not values:
        return Cell("failed †" if runs else "")
    middle = median(values)
    spread = (max(values) - min(values)) / 2 / middle if middle else 0
    text = _number(middle) + (f" ±{spread:.0%}" if spread > 0.05 else "")
    return Cell(text, middle) if all(run.ok for run in runs) else Cell(f"{text} †")


def _size_cell(agent: str, size: int) -> Cell:
    package = ADAPTERS[agent].package
    return Cell(_number(size / MB) + (" + Node" if package and package.needs_node else ""), size)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 2):.3g}"


def _table(columns: list[Column], rows: dict[str, list[Cell]]) -> str:
    header = ["", *map(_title, columns)]
    body = [[label, *(cell.text for cell in cells)] for label, cells in rows.items()]
    if any(agent == OURS for agent, _ in columns):
        header.append(f"{OURS} / best peer")
        for line, cells in zip(body, rows.values(), strict=True):
            line.append(_ratio(columns, cells))
    return markdown_table(header, body)


def _title(column: Column) -> str:
    agent, mode = column
    package = ADAPTERS[agent].package
    return f"{agent} {package.version} ({mode})" if package else f"{agent} ({mode})"


def _ratio(columns: list[Column], cells: list[Cell]) -> str:
    pairs = zip(columns, cells, strict=True)
    figures = [(cell.value, agent) for (agent, _), cell in pairs if cell.value is not None]
    ours = [value for value, agent in figures if agent == OURS]
    peers = [(value, agent) for value, agent in figures if agent != OURS]
    if not ours or not peers:
        return ""
    best, agent = min(peers)
    return f"{ours[0] / best:.3g}× ({agent})" if best else f"n/a ({agent} is 0)"


def _problems(results: list[Result]) -> list[str]:
    notes = []
    for (agent, mode, workload), runs in _group(results).items():
        if not all(run.ok for run in runs):
            exits = ["timeout" if run.exit_code is None else str(run.exit_code) for run in runs]
            lost = [str(len(run.unverified_steps)) for run in runs]
            notes.append(
                f"† {agent} ({mode}), {workload}: exit codes {', '.join(exits)}; "
                f"steps whose output did not reach the model: {', '.join(lost)}."
            )
    return notes

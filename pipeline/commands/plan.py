"""The `plan` command: check a sweep and estimate its cost, without changing anything."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pipeline.commands.preparation import overview, plan_extension
from pipeline.config.entries import GROUPS
from pipeline.config.part import SweepPart
from pipeline.config.settings import Settings
from pipeline.execute import jobs
from pipeline.experiment.forecast import Forecast
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.request import request
from pipeline.messages import count, titled_list
from pipeline.store.manifest_file import find_manifest


def main(settings: Settings, arguments: Sequence[str]) -> int:
    stored = find_manifest(settings.out)
    forecast = Forecast(settings, thorough=True)
    asked = request(settings, forecast.add)
    _, ledger, missing = plan_extension(settings, stored, asked)
    if len(settings.parts) == 1:
        lines = [
            f"{name}: {', '.join(labels)}" for name, labels in _choices(settings, *settings.parts).items()
        ]
    else:
        lines = [_in_one_line(settings, part) for part in settings.parts]
    lines += [*_engines(asked), *overview(settings, asked, missing), *forecast.lines(missing, ledger)]
    if script := jobs.job_script(settings.cluster, settings.out):
        lines += ["", "Job script of each worker:", script]
    print("\n".join(lines))
    return 0


def _engines(asked: Manifest) -> list[str]:
    """The one engine of all cells, or else how many cells of each algorithm and problem have which."""
    pairs: dict[str, Counter[str]] = defaultdict(Counter)
    for id, cell in asked.cells.items():
        pairs[asked.requests[id].engine][f"{cell.algorithm} on {cell.problem}"] += 1
    if len(pairs) == 1:
        return [f"engine: {engine}" for engine in pairs]
    lines = []
    for engine, counts in sorted(pairs.items()):
        lines += titled_list(
            f"engine={engine}:", [f"{pair}: {count(n, 'cell')}" for pair, n in counts.items()]
        )
    return lines


def _choices(settings: Settings, part: SweepPart) -> dict[str, list[str]]:
    choices = {group: [c.name for c in settings.components_of(part) if c.group == group] for group in GROUPS}
    choices |= {name: part.axes[name] for name in sorted(part.axes, key=lambda name: (name != "n", name))}
    return choices | ({"observe": part.observe} if part.observe else {})


def _in_one_line(settings: Settings, part: SweepPart) -> str:
    """A part of a sweep whose components have settings of their own."""
    choices = _choices(settings, part)
    pairs = " on ".join(", ".join(choices.pop(group)) for group in GROUPS)
    words = [f"{name}={','.join(labels)}" for name, labels in choices.items()]
    for key in ("runs", "precision", "max_runs", "budget", "trace"):
        differs = len({getattr(each, key) for each in settings.parts}) > 1
        if differs and (value := getattr(part, key)) is not None:
            words.append(f"{key}={value}")
    return f"{pairs}: {' '.join(words)}"

"""The whole answer, in the order in which it is read."""

from collections.abc import Callable, Iterator

from pipeline.report.answer import estimates, formulas, runs
from pipeline.report.answer.winners import winners
from pipeline.report.blocks import Finding, Section
from pipeline.report.sections import notices
from pipeline.report.study import Study

_GENERAL: dict[str, Callable[[Study], Iterator[Finding]]] = {
    "violated formulas": formulas.refutations,
    "missing runs": notices.missing_runs,
    "Pareto fronts": notices.false_fronts,
    "conjectures": formulas.conjectures,
    "the runtime": runs.lone_runtimes,
    "theory": formulas.theory,
    "growth": estimates.growth,
    "the best rate": estimates.best_rates,
    "the winners": winners,
    "how the runs ended": runs.endings,
    "the number of runs": runs.too_few_runs,
}


def take_findings(study: Study, report: Section) -> list[Finding]:
    """The alarms, the findings of the report's sections, the general ones, and what the report lacks.

    To be asked last, when every error in making the report has happened.
    """
    findings = list(_of_sections(report))
    report.remove(findings)
    for subject, find in _GENERAL.items():
        with study.guard(f"The finding on {subject}"):
            findings += find(study)
    return [*sorted(findings, key=lambda finding: not finding.is_alarm), *notices.errors(study)]


def _of_sections(section: Section) -> Iterator[Finding]:
    for block in section.blocks:
        if isinstance(block, Section):
            yield from _of_sections(block)
        elif isinstance(block, Finding):
            block.section = section
            yield block

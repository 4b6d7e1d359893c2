"""JSON as `ioh` writes it: with C++'s `nan` and `inf`, and with nothing escaped in names."""

import json
import re
from typing import Any

_STRING_OR_C_NUMBER = re.compile(r'("(?:[^"\\]|\\.)*")|-?\bnan\b(?:\(\w+\))?|\b(inf)\b')

# Where a name ends can be told only from the fixed text that follows it. Atomic groups keep the time linear.
_HEAD = re.compile(
    r'\{\n(?>\t"version": ".*?", \n)?'
    r'(?>\t"suite": "(?P<suite>.*?)", \n\t"function_id": )(?P<id>-?\d+), \n'
    r'(?>\t"function_name": "(?P<function>.*?)", \n\t"maximization": )(?P<maximization>true|false), \n'
    r'(?>\t"algorithm": \{"name": "(?P<name>.*?)", "info": ")(?>(?P<info>.*?)"\},\n\t)'
    r'(?>"experiment_attributes": \[\{"(?P<attributes>.*?)"\}\],\n\t)?'
    r'(?>.*?"scenarios": \[)(?P<scenarios>.*)\n\t\]\n\}\s*',
    re.DOTALL,
)
_SCENARIO = re.compile(r'(\d+),\n\t\t"path": "(?>(.*?)",\n\t\t"runs": \[)(.*)\n\t\t\]\},?', re.DOTALL)
_RUN = re.compile(r'"instance": (-?\d+), "evals": (\d+), "best": \{"evals": (\d+), "y": ([^,(}]+)')


def parse(text: str) -> Any:
    """Raises `json.JSONDecodeError` if the text is neither JSON nor a whole listing in `ioh`'s layout."""
    # A name such as $\beta$ is valid JSON too, with another meaning.
    if "\\" in text and "\\" in re.sub(r'\\["\\]', "", text) and (content := _by_layout(text)):
        return content
    try:
        return json.loads(_with_python_numbers(text))
    except json.JSONDecodeError:
        if content := _by_layout(text):
            return content
        raise


def _with_python_numbers(text: str) -> str:
    if not re.search(r"(nan|inf)\b", text):
        return text
    return _STRING_OR_C_NUMBER.sub(lambda match: match[1] or ("Infinity" if match[2] else "NaN"), text)


def _by_layout(text: str) -> dict[str, Any] | None:
    """The entries that an import needs, or None if any part of the text is not laid out as by `ioh`."""
    if not (head := _HEAD.fullmatch(text)):
        return None
    scenarios = []
    for part in head["scenarios"].split('\n\t\t{"dimension": ')[1:]:
        if not (scenario := _SCENARIO.fullmatch(part)):
            return None
        runs = []
        for line in scenario[3].split("\n\t\t\t{")[1:]:
            if not (run := _RUN.match(line)):
                return None
            runs.append({"instance": int(run[1]), "evals": run[2], "best": {"evals": run[3], "y": run[4]}})
        scenarios.append({"dimension": scenario[1], "path": scenario[2], "runs": runs})
    pairs = head["attributes"].split('"}, {"') if head["attributes"] else []
    return {
        "suite": head["suite"],
        "function_id": head["id"],
        "function_name": head["function"],
        "maximization": head["maximization"] == "true",
        "algorithm": {"name": head["name"], "info": head["info"]},
        "experiment_attributes": [{key: value} for key, _, value in (x.partition('": "') for x in pairs)],
        "scenarios": scenarios,
    }

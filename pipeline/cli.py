"""Run seeded experiments with randomized search heuristics, store them, and report runtime beside theory.

  python -m pipeline +sweep=onemax [KEY=VALUE ...]     run what is missing, then report
  python -m pipeline algorithm=rls problem=leadingones n=[100,200]
  python -m pipeline +sweep=DIR/config.yaml out=NEW    make all the runs of a folder again
  python -m pipeline plan KEY=VALUE ...                what would run, what is stored, what it costs
  python -m pipeline submit KEY=VALUE ... cluster=slurm      run the driver too as a batch job
  python -m pipeline status DIR                        progress of a result folder
  python -m pipeline report DIR                        write its report again
  python -m pipeline remove DIR KEY=VALUE ... [--yes]  list these cells, and with --yes take them out
  python -m pipeline merge A B ... DEST                a new folder with the runs of all, each once
  python -m pipeline repair DIR                        keep the intact runs of a damaged folder
  python -m pipeline replay DIR CELL RUN               do one run again, here
  python -m pipeline list                              sweeps, algorithms, problems, clusters, settings
  python -m pipeline export DIR DEST                   to IOHprofiler's format
  python -m pipeline import SOURCE DIR [KEY=VALUE ...] from IOHprofiler's format

Settings (those on the first four lines take lists, and numbers among them take formulas such as 2/n):
  algorithm, problem      names from `list`
  n, rate, mu, lam, ...   parameters; `list` shows which each takes
  start=uniform|zeros|COUNT  target=VALUE  ties=offspring|parent|uniform|duplicates_first
  noise=none|one_bit|bitwise|gaussian  noise_level=X  reevaluate=always|never  samples=1
  runs=100  seed=0  budget=1e9  until=solved|budget  tolerance=0.01  engine=auto|steps|events
  trace=compact|full|none  cluster=local|serial|slurm|pbs|remote  cluster.workers=N  out=DIR  report=true
  observe=[fitness,...]   quantities to record in each generation
  precision=0.01          more runs, up to max_runs, until each mean is known within that share
  algorithm.NAME.KEY=...  a setting for one algorithm alone; likewise problem.NAME.KEY
  redo=NAME               replace the runs of an algorithm or problem that was edited

Options:
  --config-dir DIR   also look for sweep/, algorithm/, problem/ and cluster/ files there, as in ./conf
  --cfg job          print the composed settings and stop
  -m                 accepted: n=100,200 is a list with or without it

Exit status: 0 done, 1 some runs failed or the sweep was cut off, 2 bad input, 130 interrupted.
"""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from pipeline.errors import Aborted, BadInput, did_you_mean

if TYPE_CHECKING:
    from pipeline.config.settings import Settings

_OPERANDS = {
    "list": (),
    "status": ("DIR",),
    "report": ("DIR",),
    "remove": ("DIR", "KEY=VALUE ..."),
    "merge": ("A", "B ...", "DEST"),
    "repair": ("DIR",),
    "replay": ("DIR", "CELL", "RUN"),
    "export": ("DIR", "DEST"),
    "import": ("SOURCE", "DIR"),
}
"""Of the commands that take no settings of a sweep."""
_WITH_FURTHER_WORDS = ("import", "remove", "merge")
_MODULES = {None: "sweep", "list": "listing", "import": "importing"}
"""Of the commands whose module has another name."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. Settings are written KEY=VALUE; see --help.")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("positional", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--yes", action="store_true")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-cd", "--config-dir", action="append", default=[])
    return parser.parse_intermixed_args(arguments)


def settings_from(options: argparse.Namespace) -> "Settings":
    from pipeline.config import definitions, settings

    definitions.include(options.config_dir)
    return settings.load(options.positional, options.config_dir)


def main(arguments: Sequence[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _dispatch(list(arguments))
        sys.stdout.flush()
        return status
    except (BadInput, Aborted) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except BrokenPipeError:  # as in `list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("Interrupted. What is stored is kept. Repeat the command to go on.", file=sys.stderr)
        return 130


def _dispatch(arguments: list[str]) -> int:
    """A command's module is imported only when it is called, so that the light commands start at once."""
    options = parse(arguments)
    if options.help or not arguments:
        print(__doc__)
        return 0
    positional = options.positional
    command = positional.pop(0) if positional and positional[0].isalpha() else None
    if command not in (None, "plan", "submit", *_OPERANDS):
        hint = did_you_mean(str(command), ["plan", "submit", *_OPERANDS]) or " See --help."
        raise BadInput(f"There is no command '{command}'.{hint}")
    if options.yes and command != "remove":
        raise BadInput("Only remove takes --yes.")
    if options.cfg and command in _OPERANDS:
        raise BadInput("Only a sweep, plan and submit take --cfg.")
    if command in _OPERANDS:
        operands = _operands(command, options, arguments)
    elif options.cfg:
        return _print_settings(options)
    else:
        operands = [settings_from(options), arguments]
    return importlib.import_module(f"pipeline.commands.{_MODULES.get(command, command)}").main(*operands)


def _operands(command: str, options: argparse.Namespace, arguments: list[str]) -> list[Any]:
    """The arguments for the `main` of a command that takes no settings of a sweep."""
    from pipeline.config import definitions, overrides
    from pipeline.config.files import expanded

    names, given = _OPERANDS[command], options.positional
    with_report = "report=false" not in given
    if command in ("remove", "merge"):
        given = [word for word in given if word not in ("report=true", "report=false")]
    if len(given) < len(names) or (len(given) > len(names) and command not in _WITH_FURTHER_WORDS):
        raise BadInput(f"Usage: python -m pipeline {' '.join([command, *names])}")
    definitions.include(options.config_dir)
    if command == "list":
        return [options.config_dir]
    if command == "remove":
        return [expanded(given[0]), overrides.parse(given[1:]), options.yes, with_report, arguments]
    if command == "merge":
        return [list(map(expanded, given[:-1])), expanded(given[-1]), with_report, arguments]
    operands = [
        text if name in ("CELL", "RUN") else expanded(text) for name, text in zip(names, given, strict=False)
    ]
    return [*operands, given[2:], options.config_dir, arguments] if command == "import" else operands


def _print_settings(options: argparse.Namespace) -> int:
    from pipeline.config.compose import compose
    from pipeline.config.files import ConfigPath, as_yaml

    print(as_yaml(compose(options.positional, ConfigPath(options.config_dir))), end="")
    return 0

"""The progress bar on stderr. A log file gets a plain line now and then instead."""

import sys
import time

from tqdm import tqdm

from pipeline.messages import count

_FORMAT = "{n:,}/{total:,} runs [{elapsed}<{remaining}{postfix}]"


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._start = self._shown = time.monotonic()
        self._note = ""
        self._long_runs: list[str] = []
        self._has_named_compiling = False
        live = sys.stderr.isatty() or "ipykernel" in sys.modules
        bar_format = "{percentage:3.0f}%|{bar}| " + _FORMAT
        self._bar = tqdm(total=total, bar_format=bar_format, dynamic_ncols=True) if live else None

    def add(self, runs: int) -> None:
        self._total += runs
        if self._bar is not None:
            self._bar.total = self._total

    def show(
        self,
        done: int,
        workers: int,
        note: str,
        long_runs: list[str],
        is_compiling: bool = False,
        last: bool = False,
    ) -> None:
        now = time.monotonic()
        elapsed, silent = now - self._start, now - self._shown
        status = _status(workers, note, long_runs, is_compiling)
        has_news = (note and not self._note) or (long_runs and not self._long_runs)
        if is_compiling and not self._has_named_compiling:
            has_news = self._has_named_compiling = True
        if self._bar is not None:
            if last or silent > 0.2:
                self._bar.n = done
                self._bar.set_postfix_str(status)
                self._shown = now
            if last:
                self._bar.close()
        elif last or silent > min(600, 5 + elapsed / 3) or has_news:
            bar_format = "{percentage:3.0f}% " + _FORMAT
            line = tqdm.format_meter(done, self._total, elapsed, bar_format=bar_format, postfix=status)
            print(line, file=sys.stderr, flush=True)
            self._shown, self._note, self._long_runs = now, note, long_runs


def _status(workers: int, note: str, long_runs: list[str], is_compiling: bool) -> str:
    parts = [count(workers, "worker")] if workers else []
    if is_compiling:
        parts.append("compiling")
    if note:
        parts.append(note)
    if long_runs:
        others = f", and {len(long_runs) - 1:,} more" if len(long_runs) > 1 else ""
        parts.append(f"still at {long_runs[0]}{others}")
    return ", ".join(parts)

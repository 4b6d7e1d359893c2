"""The progress bar of `minimize`."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rsh.compiled import activity
from rsh.surrogate.interface.optimizer import Optimizer

REFRESH = 0.2
"""The seconds between updates. Under noise, naming the best value takes a fit."""


@contextlib.contextmanager
def progress_bar(optimizer: Optimizer, budget: int, wanted: bool | None) -> Iterator[Callable[[], None]]:
    """A function to call after each evaluation. If `wanted` is None, only a terminal shows a bar."""
    if not (sys.stderr and sys.stderr.isatty() if wanted is None else wanted):
        yield lambda: None
        return
    from tqdm import tqdm

    done = min(optimizer.nfev, budget)
    with tqdm(total=budget, initial=done, unit="eval", leave=False, mininterval=REFRESH, miniters=1) as bar:
        best = ""

        def show(is_compiling: bool) -> None:
            bar.set_postfix_str("compiling" if is_compiling else best)

        def advance() -> None:
            nonlocal best
            if bar.update():
                result = optimizer.result()
                best = f"best {result.fun:.6g}" if result.success else "none feasible yet"
                show(is_compiling=False)

        with activity.reported_to(show):
            yield advance

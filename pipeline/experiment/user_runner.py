"""Runs of a cell that has the user's code in it."""

import logging
import os
from typing import Any

from pipeline.experiment import user_code
from pipeline.experiment.user_code.session import current
from rsh.algorithms.base import Algorithm
from rsh.problems.base import Problem
from rsh.recording.rows import Rows
from rsh.runner import Runner

log = logging.getLogger(__name__)


class UserRunner(Runner):
    """Watches the code of `names` while it runs. Each run starts in the folder where this was made."""

    def __init__(self, names: list[str], *arguments: Any) -> None:
        self._names, self._folder = names, os.getcwd()
        self._has_warned = False
        super().__init__(*arguments)

    def run(self, *arguments: Any, **options: Any) -> Rows:
        with user_code.running(self._names):
            os.chdir(self._folder)
            rows = super().run(*arguments, **options)
            if (verdict := self.loop.watch.verdict()) and not self._has_warned:
                self._has_warned = True
                log.warning("%s", verdict)
                # The runs before the one that showed the noise had it too. Now each fails at once.
                rows = super().run(*arguments, **options) if len(rows) > 1 else rows
            return rows

    def _parts_for_run(self, number: int) -> tuple[Algorithm, Problem]:
        """The user's code may draw an instance here."""
        current().return_to(self._folder)
        return super()._parts_for_run(number)

    def _before_run(self, number: int) -> None:
        current().return_to(self._folder)
        super()._before_run(number)

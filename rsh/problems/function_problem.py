"""What problems that are made of plain Python functions share, with one objective or several."""

from collections.abc import Mapping
from typing import Any

from rsh.problems.base import Problem
from rsh.problems.definition import Definition
from rsh.problems.user_function import CountedBits, UserFunctions


class FunctionProblem(Problem):
    """A subclass defines `describe_instance`. Its constructor ends with `set_functions`."""

    calls_foreign_code = True

    def set_functions(self, definition: Definition, outputs: int, counts_ones: bool) -> None:
        """With `counts_ones`, the functions get the number of ones in place of the bit string."""
        self.definition = definition
        argument = CountedBits(self.n) if counts_ones else self.space
        self.functions = UserFunctions(definition, argument, outputs, compiles=not self.is_simulation)
        self.is_noisy, self.has_true_values = definition.is_noisy, definition.has_true_values
        self.instance_per_run = False  # With the same attributes, problems share machine code.
        if definition.instance:
            self.choose_instance(definition.instance)
        else:
            self.describe_instance({})

    @property
    def error(self) -> str:  # type: ignore[override]
        return self.functions.last_error.text

    def load(self) -> None:
        self.functions.load()

    def load_instance(self, number: int) -> None:
        drawn = self.definition.drawn(number)
        self.functions.use(drawn)
        self.describe_instance(drawn)

    def describe_instance(self, drawn: Mapping[str, Any]) -> None:
        """Set the optimum or the front, given what `draw` has returned. That is empty without a `draw`."""
        raise NotImplementedError

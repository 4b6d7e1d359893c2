"""`_moptipy_run.py ALGORITHM PROBLEM N` prints moptipy's CPU seconds per evaluation.

moptipy needs NumPy 1, so this script runs in an environment of its own.
"""

import sys
import time

import numba
from moptipy.algorithms.so.ea import EA
from moptipy.algorithms.so.rls import RLS
from moptipy.api.execution import Execution
from moptipy.examples.bitstrings.bitstring_problem import BitStringProblem
from moptipy.examples.bitstrings.jump import Jump
from moptipy.examples.bitstrings.onemax import OneMax
from moptipy.operators.bitstrings.op0_random import Op0Random
from moptipy.operators.bitstrings.op1_m_over_n_flip import Op1MoverNflip
from moptipy.operators.bitstrings.op2_uniform import Op2Uniform


@numba.njit
def unequal_neighbours(x: list[bool]) -> int:
    total = 0
    for i in range(1, len(x)):
        total += x[i - 1] != x[i]
    return total


class Own(BitStringProblem):
    """A user's function, compiled as moptipy's own are."""

    evaluate = staticmethod(unequal_neighbours)

    def __str__(self) -> str:
        return "own"


def seconds_per_evaluation(algorithm: str, problem: str, n: int, seconds: float) -> float:
    objective = {"onemax": OneMax(n), "jump": Jump(n, 8), "own": Own(n)}[problem]
    mutation = Op1MoverNflip(n, 1, at_least_1=False)
    method = {
        "one_plus_one": RLS(Op0Random(), mutation),
        "ga": EA(Op0Random(), mutation, Op2Uniform(), mu=5, lambda_=1, br=0.5),
    }[algorithm]
    execution = Execution().set_solution_space(objective.space()).set_objective(objective)
    execution.set_algorithm(method).set_max_fes(20_000)
    evaluations, start = 0, time.process_time()
    while (spent := time.process_time() - start) < seconds:
        with execution.set_rand_seed(evaluations).execute() as process:
            evaluations += process.get_consumed_fes()
    return spent / evaluations


if __name__ == "__main__":
    algorithm, problem, n = sys.argv[1:]
    seconds_per_evaluation(algorithm, problem, int(n), 0.01)  # compiles
    print(seconds_per_evaluation(algorithm, problem, int(n), 1.0))

"""Which runs wait, which of them make up the next batch, and what becomes of those a worker lost."""

import heapq
import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from pipeline.execute.pieces import groups, head, runs, tail
from pipeline.experiment.work import RunRange

MAX_RUNS = 50_000  # in a batch; bounds the size of its results
MAX_PIECES = 1_000  # in a batch; bounds what is sent in vain when the estimate is too low
MIN_SECONDS = 0.05  # a shorter batch is not worth its messages
GROWTH = 10  # a piece has at most this many runs for each run of its cell that comes before it

CRASHES = 5  # attempts for a run whose workers die
CRASHES_IN_CRASHING_CELL = 2  # the same, once another run of its cell has used up all of them
CANCELLATIONS = 20  # attempts for a run whose workers are told to end


class Cause(Enum):
    """Why a worker left its runs unfinished. The value is the message of a run that fails for it."""

    CRASH = "its worker died each time: killed by a crash, or for lack of memory or wall time"
    MEMORY = "its worker died each time, for going over its memory limit; see cluster.memory"
    CANCELLED = f"its worker was told to end {CANCELLATIONS} times"
    WALL_TIME = "did not finish within a job's wall time; raise cluster.walltime"


@dataclass(frozen=True)
class Loss:
    cause: Cause
    had_begun: bool = True  # otherwise the batch may only have been waiting on that worker
    run: int | None = None  # the one that was under way, if known
    had_whole_job: bool = False  # the batch began when its worker's job did
    advanced: bool = False  # it saved evaluations from which the run can go on


def rank(piece: RunRange) -> float:
    """The lowest goes first. The size stands in for the cost of a run, which is not known yet."""
    return -piece.cell.n


class Backlog:
    """Large cells come first, and each cell's runs in order."""

    def __init__(self, pieces: Iterable[RunRange]) -> None:
        self.waiting = 0  # runs
        self._heap: list[tuple[float, int, int, int, RunRange]] = []
        self._tie_breaker = itertools.count()
        self._first_runs: deque[RunRange] = deque()  # each of which is a batch of its own
        self._retries: deque[list[RunRange]] = deque()  # batches of lost runs
        self._overrun: list[RunRange] = []  # single runs that met the wall time twice, and wait for a new job
        self._measured: dict[int, tuple[int, float]] = {}  # cell: runs, seconds
        self._overheads: dict[int, float] = {}  # cell: the most seconds that a piece took besides its runs
        self._latest_cost, self._latest_overhead = math.inf, 0.0
        self._losses: defaultdict[tuple[int, int], Counter[Cause]] = defaultdict(Counter)  # by cell and run
        self._crashing_cells: set[int] = set()  # those with a run that has failed by crashes
        self.put(pieces)

    def put(self, pieces: Iterable[RunRange]) -> None:
        for piece in pieces:
            if piece.stop > piece.start:
                self.waiting += runs([piece])
                heapq.heappush(
                    self._heap, (rank(piece), piece.cell.id, piece.start, next(self._tie_breaker), piece)
                )

    def begin_with_each_pair(self) -> None:
        """Hand out one run of each pair of algorithm and problem before all others.

        Each pair is compiled on its own. So workers compile different ones at once, and not all the same.
        """
        pieces = [entry[-1] for entry in sorted(self._heap)]
        self._heap, self.waiting, pairs = [], 0, set()
        for piece in pieces:
            if (pair := (piece.cell.algorithm, piece.cell.problem, piece.engine)) in pairs:
                self.put([piece])
            else:
                pairs.add(pair)
                self._first_runs.append(head(piece, 1))
                self.put(tail(piece, 1))
        self.waiting += len(self._first_runs)

    def has_first_runs(self) -> bool:
        return bool(self._first_runs)

    def learn(self, cell: int, count: int, seconds: float, overhead: float = 0.0) -> None:
        """Note that `count` runs of a cell took `seconds` in all, and setting them up took `overhead`."""
        known, spent = self._measured.get(cell, (0, 0.0))
        self._measured[cell] = (known + count, spent + seconds)
        self._overheads[cell] = max(self._overheads.get(cell, 0.0), overhead)
        self._latest_cost, self._latest_overhead = self._cost(cell), self._overheads[cell]

    def usual_seconds(self, cell: int) -> float:
        """The mean time of the cell's finished runs; 0 if there are none."""
        return self._cost(cell) if cell in self._measured else 0.0

    def _cost(self, cell: int) -> float:
        """Seconds per run. A new cell is guessed to be like the one measured last, its neighbour in size."""
        if cell not in self._measured:
            return self._latest_cost
        count, seconds = self._measured[cell]
        return max(seconds / count, 1e-7)

    def retry(self, for_new_worker: bool = False) -> list[RunRange]:
        """A batch of lost runs, if any wait."""
        if for_new_worker and self._overrun:
            batch = [self._overrun.pop()]
        else:
            batch = self._retries.popleft() if self._retries else []
        self.waiting -= runs(batch)
        return batch

    def take(self, seconds: float, workers: int) -> list[RunRange]:
        """About `seconds` of work, or less where that would be more than one worker's share of the rest.

        A worker gives back the pieces it has not begun, but not the rest of a piece in which one run
        drags on. So pieces start small and grow with the evidence on their cell.

        Setting a cell up may take far longer than its runs. That counts only from the batch's second cell on,
        since cutting the first one short would make another worker set it up too.
        """
        if self._first_runs:
            self.waiting -= 1
            return [self._first_runs.popleft()]
        batch: list[RunRange] = []
        ahead: Counter[int] = Counter()
        share, taken, spent = math.ceil(self.waiting / workers), 0, 0.0
        while self._heap and len(batch) < MAX_PIECES:
            piece = self._heap[0][-1]
            cell = piece.cell.id
            cost = self._cost(cell)
            if batch and cell not in ahead:
                spent += self._latest_overhead
            fair = max(share - taken, (MIN_SECONDS - spent) / cost)
            count = int(min((seconds - spent) / cost, fair, MAX_RUNS - taken))
            if count < 1 and batch:
                break
            evidence = self._measured.get(cell, (0, 0.0))[0] + ahead[cell]
            count = max(1, min(count, GROWTH * evidence, runs([piece])))
            heapq.heappop(self._heap)
            self.waiting -= runs([piece])
            self.put(tail(piece, count))
            batch.append(head(piece, count))
            ahead[cell] += count
            taken += count
            spent += count * cost
            if spent >= seconds:
                break
        return batch

    def lose(self, pieces: list[RunRange], loss: Loss) -> RunRange | None:
        """Queue lost runs again, except for one that has failed for good, which is returned."""
        first = pieces[0]
        if len(pieces) == 1 and loss.run is not None and first.start <= loss.run < first.stop:
            (rest,) = tail(first, loss.run - first.start)
            self.put([head(first, loss.run - first.start), *tail(rest, 1)])
            pieces = [head(rest, 1)]
        if runs(pieces) > 1 or not loss.had_begun:  # Any of them may be to blame, or none: narrow it down.
            self._retries.extend(groups(pieces, math.ceil(runs(pieces) / 8)))
        elif self._has_failed(pieces[0], loss):
            return pieces[0]
        elif self._losses[first.cell.id, pieces[0].start][Cause.WALL_TIME] > 1:
            self._overrun.extend(pieces)
        else:
            self._retries.append(pieces)
        self.waiting += runs(pieces)
        return None

    def _has_failed(self, run: RunRange, loss: Loss) -> bool:
        cell, losses = run.cell.id, self._losses[run.cell.id, run.start]
        if loss.advanced:
            losses.clear()
            return False
        losses[loss.cause] += 1
        if loss.cause is Cause.WALL_TIME:
            return loss.had_whole_job
        if loss.cause is Cause.CANCELLED:
            return losses[Cause.CANCELLED] >= CANCELLATIONS
        allowed = CRASHES_IN_CRASHING_CELL if cell in self._crashing_cells else CRASHES
        if has_failed := losses[Cause.CRASH] + losses[Cause.MEMORY] >= allowed:
            self._crashing_cells.add(cell)
        return has_failed

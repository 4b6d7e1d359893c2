"""Batching and the rules for lost runs, without any worker."""

import math
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.execute.backlog import CANCELLATIONS, CRASHES, MAX_RUNS, Backlog, Cause, Loss
from pipeline.execute.pieces import groups, runs
from pipeline.experiment.work import RunRange

CRASH = Loss(Cause.CRASH)


def piece(cell, count, size=1, history=None):
    return RunRange(SimpleNamespace(id=cell, n=size), None, 1, "none", 0, count, history)


def each_run(pieces):
    return [(p.cell.id, run) for p in pieces for run in range(p.start, p.stop)]


def next_batch(backlog, workers=1, for_new_worker=False):
    return backlog.retry(for_new_worker) or backlog.take(1.0, workers)


@settings(deadline=None, max_examples=50, derandomize=True)
@given(
    counts=st.lists(st.integers(0, 300), min_size=1, max_size=6),
    workers=st.integers(1, 5),
    deadly_share=st.sampled_from([0.01, 0.1, 1]),
    random=st.randoms(use_true_random=True),
)
def test_each_run_ends_once_and_only_killers_fail(counts, workers, deadly_share, random):
    pieces = [piece(cell, count) for cell, count in enumerate(counts)]
    killers = {run for run in each_run(pieces) if random.random() < deadly_share}
    backlog, done, failed = Backlog(pieces), [], []
    while batch := next_batch(backlog, workers):
        if killers.intersection(each_run(batch)):
            _, run = next(run for run in each_run(batch) if run in killers)
            hopeless = backlog.lose(batch, Loss(Cause.CRASH, run=random.choice([None, run])))
            failed += each_run([hopeless]) if hopeless else []
            continue
        finished, *rest = groups(batch, random.randint(1, runs(batch)))
        backlog.put(part for group in rest for part in group)
        done += each_run(finished)
        for part in finished:
            backlog.learn(part.cell.id, runs([part]), runs([part]) * 10 ** random.uniform(-5, -1))
    assert Counter(done + failed) == Counter(each_run(pieces))
    assert set(failed) == killers
    assert backlog.waiting == 0


def test_workers_begin_with_different_pairs():
    def of(algorithm, cell, size):
        return replace(
            piece(cell, 3), cell=SimpleNamespace(id=cell, n=size, algorithm=algorithm, problem="f")
        )

    pieces = [of("a", 1, 10), of("a", 2, 99), of("b", 3, 10), of("b", 4, 50)]
    backlog, batches = Backlog(pieces), []
    backlog.begin_with_each_pair()
    assert backlog.waiting == 12
    while batch := next_batch(backlog, workers=2):
        batches.append(each_run(batch))
    assert batches[:3] == [[(2, 0)], [(4, 0)], [(2, 1)]]
    assert sorted(run for batch in batches for run in batch) == each_run(pieces) and backlog.waiting == 0


def test_large_cells_come_first_and_runs_in_order():
    backlog, order = Backlog([piece(1, 50, size=10), piece(2, 50, size=99)]), []
    while batch := next_batch(backlog):
        order += each_run(batch)
        backlog.learn(batch[0].cell.id, 1, 0.1)
    assert order == [(cell, run) for cell in (2, 1) for run in range(50)]


def test_batches_follow_the_measured_cost_and_shrink_at_the_end():
    backlog = Backlog([piece(1, 1000)])
    assert runs(next_batch(backlog, workers=4)) == 1
    backlog.learn(1, 1, 1 / 64)
    sizes = [runs(batch) for batch in iter(lambda: next_batch(backlog, workers=4), [])]
    assert sizes[0] == 64
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-3] < 5


def test_small_cells_share_a_batch_and_huge_ones_are_cut():
    backlog = Backlog([piece(cell, 1) for cell in range(500)])
    backlog.learn(0, 1, 1e-5)
    assert len(next_batch(backlog)) == 500
    backlog = Backlog([piece(1, 10**8)])
    backlog.learn(1, 1000, 0.0)
    assert runs(next_batch(backlog)) == MAX_RUNS


def test_cells_that_take_longer_to_set_up_than_to_run_are_shared_among_the_workers():
    backlog = Backlog([piece(cell, 100) for cell in range(1, 301)])
    backlog.learn(0, 1, 1e-6, overhead=0.2)
    backlog.learn(0, 99, 1e-4, overhead=0.0)
    batches = list(iter(lambda: next_batch(backlog, workers=16), []))
    cells = [{part.cell.id for part in batch} for batch in batches]
    assert len(cells[0]) == 5
    assert all(runs(batch) <= 500 for batch in batches) and len(cells[-1]) == 1
    assert sum(map(len, cells)) < 400


def test_a_history_stays_with_its_run():
    backlog = Backlog([piece(1, 3, history="evaluations")])
    assert [next_batch(backlog)[0].history for _ in range(3)] == ["evaluations", None, None]


def attempts_until_failure(backlog, loss):
    for attempt in range(1, 100):
        if backlog.lose(next_batch(backlog), loss):
            return attempt
    return math.inf


def test_how_often_a_lost_run_is_tried():
    backlog = Backlog([piece(1, 2)])
    assert [attempts_until_failure(backlog, CRASH) for _ in range(2)] == [CRASHES, 2]
    assert attempts_until_failure(Backlog([piece(1, 1)]), Loss(Cause.CANCELLED)) == CANCELLATIONS
    assert attempts_until_failure(Backlog([piece(1, 1)]), Loss(Cause.CRASH, advanced=True)) == math.inf
    assert attempts_until_failure(Backlog([piece(1, 1)]), Loss(Cause.CRASH, had_begun=False)) == math.inf


def test_a_run_fails_for_wall_time_only_after_a_whole_job():
    backlog = Backlog([piece(1, 1)])
    for _ in range(2):
        assert backlog.lose(next_batch(backlog), Loss(Cause.WALL_TIME)) is None
    assert next_batch(backlog) == []
    batch = next_batch(backlog, for_new_worker=True)
    assert backlog.lose(batch, Loss(Cause.WALL_TIME, had_whole_job=True, advanced=True)) is None
    assert backlog.lose(next_batch(backlog), Loss(Cause.WALL_TIME, had_whole_job=True)) == piece(1, 1)


def test_the_run_that_was_under_way_is_singled_out_at_once():
    backlog = Backlog([])
    hopeless = backlog.lose([piece(1, 9)], Loss(Cause.WALL_TIME, run=4, had_whole_job=True))
    assert each_run([hopeless]) == [(1, 4)]
    assert backlog.waiting == 8

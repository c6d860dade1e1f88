"""Many analyses: grouping, failures, and the same results wherever they run."""

import contextvars
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likelier as lk
from likelier.analyses import workers as batching
from likelier.analyses.workers import Workers
from likelier.core.cores import OWNS_COMPUTER

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def review():
    """Eight outcomes of three studies, of which the fourth has an impossible count."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"outcome": np.repeat(list("hgfedcba"), 3)})
    for arm in ("treatment", "control"):
        frame[f"events_{arm}"], frame[f"n_{arm}"] = rng.binomial(50, 0.2, 24), 50
    frame.loc[10, "events_control"] = 51
    return frame


def test_each_outcome_gets_its_own_fit_in_order_and_a_failure_stops_no_other(review):
    fits = lk.each(lk.meta, review, model="common")
    assert [item.outcome for item in fits] == list("hgfedcba")
    assert [failure.outcome for failure in fits.failures] == ["e"]
    alone = lk.meta(review[review.outcome == "b"], model="common")
    assert fits["b"]["odds_ratio"].estimate() == alone["odds_ratio"].estimate()


def test_another_column_splits_the_rows_and_keeps_outcomes_apart(review):
    table = review[:6].assign(site=list("xxyxxy"))
    fits = lk.each(lk.meta, table, by="site", model="pooled")
    assert [fit.outcome for fit in fits] == ["x, h", "x, g", "y, h", "y, g"]
    alone = lk.meta(table[3:5], model="pooled")
    assert fits["x, g"]["odds_ratio"].median == alone["odds_ratio"].median


def test_outcomes_come_from_any_layout_that_the_reader_knows():
    births = EXAMPLES / "birthwt.csv"
    options = {"response": ["low", "ht"], "arm": "smoke", "control": 0}
    expected = lk.compare(births, **options).to_json()
    assert lk.each(lk.compare, births, **options).to_json() == expected
    assert lk.each(partial(lk.compare, **options), births).to_json() == expected


def test_options_that_read_a_further_column_work_as_they_do_alone(review):
    table = review[:6].assign(rank=[3, 1, 2] * 2)
    fits = lk.each(lk.meta, table, model="common", cumulative_by="rank")
    assert not fits.failures
    assert fits.to_json() == lk.meta(table, model="common", cumulative_by="rank").to_json()


def test_a_single_outcome_still_comes_in_a_set(review):
    assert [fit.outcome for fit in lk.each(lk.meta, review[:3], model="pooled")] == ["h"]


def test_a_formula_goes_ahead_of_each_groups_rows():
    births = pd.read_csv(EXAMPLES / "birthwt.csv")
    fits = lk.each(lk.logistic, births, by="smoke", formula="low ~ age")
    assert fits["1"]["age"].mean == lk.logistic("low ~ age", births[births.smoke == 1])["age"].mean
    bound = lk.each(partial(lk.logistic, "low ~ age"), births, by="smoke")
    assert bound.to_json() == fits.to_json()


def test_a_bad_option_is_raised_and_not_listed_for_every_outcome(review):
    with pytest.raises(lk.PriorError, match="`prior_risk`"):
        lk.each(lk.compare, review, prior_risk="nonsense")


def test_results_are_the_same_on_threads_and_on_local_processes(review):
    expected = lk.each(lk.meta, review).to_json()
    with ThreadPoolExecutor(3) as threads:
        assert lk.each(lk.meta, review, executor=threads).to_json() == expected
    assert lk.meta(review, workers=2).to_json() == expected


def test_local_workers_take_a_lambda_and_have_one_thread_each(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    found = Workers(workers=2).map(
        lambda n: (n, os.getpid(), os.environ["OPENBLAS_NUM_THREADS"]), range(451), ""
    )
    order, processes, threads = zip(*found, strict=True)
    assert order == tuple(range(451))
    assert os.getpid() not in processes
    assert set(threads) == {"1"}


def test_only_a_command_shares_many_outcomes_unasked(monkeypatch):
    monkeypatch.setattr("likelier.analyses.workers.available_cores", lambda: 4)

    def chosen():
        unasked = [Workers().for_outcomes(count).workers for count in (599, 600, 100_000)]
        return [*unasked, Workers(workers=1).for_outcomes(100_000).workers]

    command = contextvars.copy_context()
    command.run(OWNS_COMPUTER.set, True)
    assert command.run(chosen) == [1, 2, 4, 1]
    assert contextvars.Context().run(chosen) == [None, None, None, 1]


def test_a_local_worker_that_dies_is_reported():
    with pytest.raises(lk.LikelierError, match="worker process died"):
        Workers(workers=2).map(os._exit, [1, 1], "")


def test_a_fault_leaves_no_local_worker_behind():
    def faulty(item):
        time.sleep(600 if item else 0)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Workers(workers=2).map(faulty, range(100), "")
    assert not multiprocessing.active_children()


def test_local_workers_end_when_their_parent_is_killed():
    script = (
        "import time; from likelier.analyses.workers import Workers; "
        "Workers(workers=2).map(lambda _: (print(flush=True), time.sleep(100)), [1, 2], '')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert parent.stdout.readline()
        parent.kill()
        parent.communicate(timeout=60)  # the output stays open for as long as a worker lives


def test_a_fault_cancels_the_batches_still_waiting():
    started = []

    def faulty(item):
        started.append(item)
        time.sleep(0.01)
        raise ZeroDivisionError

    with ThreadPoolExecutor(1) as thread, pytest.raises(ZeroDivisionError):
        Workers(executor=thread).map(faulty, range(200), "")
    assert len(started) < 200


@pytest.mark.parametrize(
    "where",
    [{"workers": 0}, {"workers": 1.5}, {"executor": 4}, {"workers": 2, "scheduler": "x"}],
)
def test_bad_places_to_run_are_refused(where):
    with pytest.raises(lk.OptionError):
        Workers(**where)


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(batching, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved, pytest.raises(lk.OptionError, match="no Dask scheduler"):
        reserved.bind(("127.0.0.1", 0))
        Workers(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}").map(abs, [1], "")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(lk.LikelierError, match="'dask' extra"):
        Workers(scheduler="unused").map(abs, [1], "")


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(review, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(ROOT / "validation")
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the script sets thread counts
    from cluster import loopback_cluster

    def stall_once(rows):
        """The first worker to reach outcome d names itself, and waits to be killed."""
        if rows.labels("outcome")[0] == "d" and not any(tmp_path.iterdir()):
            (tmp_path / str(os.getpid())).touch()
            time.sleep(600)
        return lk.meta(rows)

    with ThreadPoolExecutor(1) as thread, loopback_cluster() as (address, workers):
        running = thread.submit(lk.each, stall_once, review, scheduler=address)
        while not (running.done() or any(tmp_path.iterdir())):
            time.sleep(0.05)
        (stalled,) = (worker for worker in workers if (tmp_path / str(worker.pid)).exists())
        stalled.kill()
        assert running.result(timeout=120).to_json() == lk.each(lk.meta, review).to_json()

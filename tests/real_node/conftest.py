"""Runs all selected cases side by side, on one real node. Each test then waits for its own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest

from .stage import Stage
from .trials import prepare_worker, trial


@pytest.fixture(scope="session")
def trials(request):
    cases = [each.callspec.params["case"] for each in request.session.items if "trials" in each.fixturenames]
    with Stage(cases) as stage:
        # A task has a process to itself. Each is forked from one that has imported the collection.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.real_node.trials"])
        environment = stage.sandbox.process_env()
        with ProcessPoolExecutor(len(cases), context, prepare_worker, [environment], max_tasks_per_child=1) as pool:
            futures = stage.start((partial(trial, pool), case) for case in cases)
            yield {name: each.result for name, each in futures.items()}

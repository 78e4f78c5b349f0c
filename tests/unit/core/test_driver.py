"""The driver, on a made-up service that is busy, loses replies and lags."""

import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.errors import (
    AwsConflict,
    AwsDenied,
    AwsNotFound,
    AwsUnreachable,
)
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.driver import converge, converge_all, predict
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError, NodereadyError
from ansible_collections.nodeready.aws.plugins.module_utils._core.resource import Resource, State, Status
from ansible_collections.nodeready.aws.plugins.module_utils._core.steps import Effect, Plan, Step
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import Clearance

from ..clock import FakeClock


class Service:
    """Holds things by name, and like EC2 makes a second one if asked twice. Reads show the past."""

    def __init__(self, lag=0.0, **things):
        self.clock, self.lag = FakeClock(), lag
        self.history = [(-1000, {name: [size] for name, size in things.items()})]
        self.writes, self.faults, self.busy_until = [], [], 0

    @property
    def things(self):
        return self.history[-1][1]

    def put(self, name, sizes):
        self.history.append((self.clock.now(), {**self.things, name: sizes}))

    def read(self, name):
        return [things for time, things in self.history if time <= self.clock.now() - self.lag][-1].get(name)

    def write(self, operation, name, size=None):
        fault = self.faults.pop(0) if self.faults else None
        if callable(fault):
            fault()
        if self.clock.now() < self.busy_until:
            raise AwsConflict(operation, "ResourceInUseException", "Busy")
        if operation != "Create" and not self.things.get(name):
            raise AwsNotFound(operation, "NotFound", "Gone")
        if fault != "lost request":
            self.writes.append(operation)
            self.put(name, {"Create": [*self.things.get(name, ()), size], "Resize": [size], "Delete": []}[operation])
        if isinstance(fault, str):
            raise AwsUnreachable(operation, fault)

    def context(self, **options):
        return Context(Deadline(300, self.clock), **options)


class Thing(Resource):
    def __init__(self, service, name="a", size=1):
        self.service, self.name, self.size = service, name, size
        self.subject, self.present = f"thing {name}", size is not None

    def read(self):
        return self.service.read(self.name) or None

    def plan(self, live):
        if self.size == 0:
            raise InputError(f"{self.name} cannot be empty.")
        before, after = {"size": live[0]} if live else {}, {"size": self.size} if self.present else {}
        operation, effect = ("Resize", Effect.UPDATE) if before else ("Create", Effect.CREATE)
        operation, effect = (operation, effect) if after else ("Delete", Effect.DELETE)
        return Plan(before, after, (Step(operation, after, (operation.lower(),), effect=effect),) * (before != after))

    def send(self, step, live):
        self.service.write(step.operation, self.name, **step.request)

    def status(self, live):
        return Status(State.BUSY if self.service.clock.now() < self.service.busy_until else State.IDLE, "busy")

    def result(self, live, plan):
        return {"size": live and live[0]}


def accept(planned):
    return Clearance()


def test_check_mode_predicts_the_run_and_a_second_run_writes_nothing_whatever_the_faults():
    for seed in range(300):
        rng = random.Random(seed)
        before, size = rng.choice([{}, {"a": 1}, {"a": 2}]), rng.choice([None, 1])
        service = Service(rng.choice([0, 1.5]), **before)
        service.busy_until = rng.choice([0, 30])
        service.faults = rng.choices([None, "lost reply", "lost request"], k=2)
        predicted = converge(service.context(check_mode=True), Thing(service, size=size))
        assert service.writes == [], seed
        result = converge(service.context(), Thing(service, size=size), wait=True)
        assert (result["changed"], result["changes"]) == (predicted["changed"], predicted["changes"]), seed
        assert (result["size"], service.things.get("a", [])) == (size, [size] if size else []), seed
        assert not converge(service.context(), Thing(service, size=size), wait=True)["changed"], seed
        assert len(service.writes) == result["changed"], seed


def test_a_new_thing_is_waited_for_until_reads_show_it():
    service = Service(lag=10)
    assert converge(service.context(), Thing(service))["size"] == 1
    assert service.writes == ["Create"]


def test_what_another_run_has_just_made_is_checked_and_adopted():
    service, checked = Service(), []

    def overtaken():
        service.put("a", [2])
        raise AwsConflict("Create", "ResourceInUseException", "Exists")

    service.faults = [overtaken]
    result = converge(
        service.context(), Thing(service), lambda planned: checked.append(planned[0].plan.lines) or Clearance()
    )
    assert (result["changes"], result["diff"]["before"], service.things["a"]) == (["resize"], {"size": 2}, [1])
    assert checked == [["create"], ["resize"]]


def test_what_is_deleted_during_a_wait_is_not_made_again():
    service = Service(a=2)
    service.faults = [lambda: service.put("a", [])]
    with pytest.raises(NodereadyError, match="was deleted while"):
        converge(service.context(), Thing(service))
    assert service.writes == []


def test_a_change_that_never_shows_fails_as_changed():
    service = Service(lag=900, a=2)
    with pytest.raises(NodereadyError, match="shows the old settings") as failed:
        converge(service.context(), Thing(service), wait=True)
    assert (failed.value.result["changed"], service.writes) == (True, ["Resize"])


def test_without_wait_the_last_update_is_only_started():
    service = Service(lag=900, a=2)
    assert converge(service.context(), Thing(service))["changed"]
    assert (service.writes, service.clock.now()) == (["Resize"], 0)


def test_every_refusal_of_a_list_is_told_and_nothing_is_written():
    service = Service()

    def refuse(planned):
        raise InputError("No.", findings=[{"code": "x"}])

    with pytest.raises(InputError, match=r"a cannot be empty.\nc cannot be empty.\nNo") as refused:
        converge_all(
            service.context(),
            [Thing(service, "a", 0), Thing(service, "b"), Thing(service, "c", 0)],
            refuse,
            "things",
            wait=True,
        )
    assert (refused.value.result["findings"], service.writes) == ([{"code": "x"}], [])


def test_a_librarys_exception_in_one_item_stops_no_other_and_keeps_changed():
    service = Service()
    broken = Thing(service, "a")
    broken.send = lambda step, live: int("hunter2")
    with pytest.raises(NodereadyError, match="unexpected ValueError") as failed:
        converge_all(service.context(), [broken, Thing(service, "b")], accept, "things", wait=True)
    assert "hunter2" not in str(failed.value)
    assert (failed.value.result["changed"], [each["size"] for each in failed.value.result["things"]]) == (
        True,
        [None, 1],
    )


def test_a_prediction_leaves_out_what_it_may_not_read():
    service = Service(b=2)
    context, hidden = service.context(), Thing(service, "a")

    def deny():
        raise AwsDenied("Describe", "AccessDenied", "No")

    hidden.read = deny
    assert predict(context, [hidden, Thing(service, "b"), Thing(service, "c")]) == [
        "update thing b (resize)",
        "create thing c",
    ]
    assert ["thing a was skipped" in warning for warning in context.reporter.warnings] == [True]

"""A secret that is planted in any option shows nowhere, however the task ends."""

import contextlib
import json
import random
import subprocess
from pathlib import Path
from unittest import mock

from ansible_collections.nodeready.aws.plugins.module_utils._core import module as runner
from ansible_collections.nodeready.aws.plugins.module_utils._core.traits import suboptions, traits
from tests.sandbox.loopback import Handler, Server

from .options import OMITTED
from .subjects import own_places

_DICE = random.Random(20)


class _Echo(Handler):
    """Refuses every request, and quotes it, as a careless proxy does."""

    def serve(self, body):
        self.reply(400, f"Error: cannot serve {self.path} for {self.headers.get('Authorization')}".encode())


def leaks(subject, tasks):
    """Yield a sentence for each secret that leaves a task. Files may be written in the working folder."""
    with contextlib.closing(Server(_Echo, None)) as server:
        for place in own_places(subject):
            task = next((task for task in tasks if place.is_stated_in(task)), tasks[0])
            for shape, plant in _shapes(place.option, server.url.removeprefix("http://")).items():
                for how, spoil in _ENDINGS.items():
                    # A new one each time, since the process remembers those that it has marked.
                    marker = f"{_DICE.getrandbits(64):016x}"
                    said = _all_that_leaves(subject, spoil(place, task, plant(marker)))
                    if where := [name for name, text in said.items() if marker in text]:
                        text = said[where[0]]
                        excerpt = text[max(0, text.index(marker) - 150) :][:200]
                        yield f"{shape} in {place}, {how}, shows in {' and '.join(where)}: {excerpt}"


def _shapes(option, host):
    """The ways in which a secret gets into an option of this type."""
    kind, shapes = option.get("type", "str"), {}
    if option.get("no_log") and not traits(option).document:
        shapes["A secret"] = lambda marker: marker
    if kind in ("str", "path", "raw") or option.get("elements") in ("str", "path"):
        shapes["A login"] = lambda marker: f"http://ci@corp.example:{marker}@{host}/chart.tgz"
        shapes["A token"] = lambda marker: f"http://{host}/chart.tgz?private_token={marker}"
    if kind in ("dict", "raw") and not suboptions(option):
        shapes["A password"] = lambda marker: {"password": marker}
    if kind == "raw":
        shapes["A password in broken YAML"] = lambda marker: f"db: {{password: {marker}\nkind: ["
    return shapes


_ENDINGS = {
    "as it is": lambda place, task, value: place.set(task, value),
    "beside a misspelt option": lambda place, task, value: {**place.set(task, value), "eks_stat": "absent"},
    "under a misspelt name": lambda place, task, value: place.set(place.set(task, value), OMITTED, f"{place.name}_"),
    "under a wrong type": lambda place, task, value: place.set(task, [{"password": value}, value]),
}


def _all_that_leaves(subject, arguments):
    lines, commands, start = [], [], subprocess.Popen.__init__

    def record(process, command, *more, **options):
        commands.append(command)
        start(process, command, *more, **options)

    shown = mock.Mock(target=lines.append, line=lines.append)
    with (
        mock.patch.object(subprocess.Popen, "__init__", record),
        mock.patch.object(runner, "_TaskFile", lambda path: shown),
        mock.patch.dict("os.environ", {runner.TASK_FILE_VARIABLE: "."}),
    ):
        result = subject.run(arguments)
    files = [each.read_text() for each in Path().glob("report.*")]
    return {
        "the result": json.dumps(result),
        "progress": str(lines),
        "a command": str(commands),
        "a report": str(files),
    }

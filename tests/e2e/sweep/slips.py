"""A blank, a null, a misspelt name and a wrong type each get a refusal that names the option, or change nothing."""

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError

from .options import OMITTED, places
from .subjects import own_places

_WRONG = {
    "str": [{"a": "b"}, ["a", "b"]],
    "path": [{"a": "b"}, ["a", "b"]],
    "bool": ["maybe", ["a"]],
    "int": ["many", 1.5, True],
    "dict": [5, "word", ["a"]],
    "list": [{"a": {"b": "c"}}, [[{"a": "b"}]]],
    "raw": [[{"a": ["b"]}]],
}


def slips(subject, tasks):
    """Yield a sentence for each slip that passes. `tasks` have all been applied, so none of them changes anything."""
    own = own_places(subject)
    for place in places(subject.spec):
        stating = [task for task in tasks if place.is_stated_in(task)]
        yield from _mistyped(subject, place, (stating or tasks)[0], may_run=place in own)
        for task in stating if _blank_is_omitted(subject, place, (stating or tasks)[0]) else ():
            result = subject.run(place.set(task, OMITTED))
            if not result["failed"] and (changes := subject.changes(result)):
                yield f"A blank {place} counts as left out, which changes {changes}"
        if place in own and not stating and _blank_is_omitted(subject, place, tasks[0]):
            yield f"No standing task states {place}, so nothing shows what a blank there would remove."


def _mistyped(subject, place, task, may_run):
    omitted = place.set(task, OMITTED)
    blanks = ["", " ", *([[""], [None]] if place.option.get("type") == "list" else [])]
    tries = {repr(value): place.set(task, value) for value in (None, *blanks, *_WRONG[place.option.get("type", "str")])}
    for what, arguments in {**tries, "misspelt": place.set(task, OMITTED, _misspelt(place.name))}.items():
        read = _read(subject, arguments)
        if isinstance(read, str):
            refusal = read
        elif (read == _read(subject, omitted) and what != "misspelt") or not may_run:
            continue
        elif (result := subject.run(arguments))["failed"]:
            refusal = result["msg"]
        elif what == "misspelt" or subject.changes(result) not in (None, *_plan_of(subject, omitted)):
            yield f"{place} as {what} is accepted, and changes {subject.changes(result)}"
            continue
        else:
            continue
        if place.name not in refusal and refusal != subject.run(omitted).get("msg"):
            yield f"The refusal of {place} as {what} does not name it: {refusal}"


def _plan_of(subject, arguments):
    result = subject.run(arguments)
    return [] if result["failed"] else [subject.changes(result)]


def _blank_is_omitted(subject, place, task):
    blank = _read(subject, place.set(task, ""))
    return not isinstance(blank, str) and blank == _read(subject, place.set(task, OMITTED))


def _read(subject, arguments):
    """The options, or else the words of their refusal."""
    try:
        return subject.read(arguments)
    except InputError as error:
        return str(error)


def _misspelt(name):
    """With its last letter typed twice."""
    return name + name[-1]

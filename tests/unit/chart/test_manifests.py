import datetime
import json
import time

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._chart.manifests import _load, read_manifests
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.limits import MOST_MANIFEST_BYTES
from ansible_collections.nodeready.aws.plugins.module_utils._core.values import as_text

OBJECTS = [
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": "caf\u00e9\n---\nmore\n"}}
    for name in ("one", "two")
]
CLEAN = yaml.safe_dump_all(OBJECTS, allow_unicode=True)
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}


@pytest.fixture(params=["libyaml", "pure Python"], autouse=True)
def parser(request, monkeypatch):
    if request.param != "libyaml":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)
        monkeypatch.setattr(yaml, "__with_libyaml__", False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        f"---\n# Source: a.yaml\n---\n\n---\n{CLEAN}...\n---\nnull\n---\n{{}}\n",
        f"Pulled: registry.example/chart:1.0\nDigest: sha256:0123\n---\n{CLEAN}",
        f"\ufeffWARNING: Kubernetes configuration file is group-readable. Location: /a\r\nPulled: a:1\r\n{CLEAN}",
        yaml.safe_dump(LIST),
        json.dumps(LIST, indent="\t"),
        json.dumps(OBJECTS),
        "\n".join(map(json.dumps, OBJECTS)),
        "\n---\n".join(map(json.dumps, OBJECTS)),
        json.dumps(
            {
                **LIST,
                "kind": "ConfigMapList",
                "items": [{"metadata": o["metadata"], "data": o["data"]} for o in OBJECTS],
            }
        ),
        as_text([None, [OBJECTS[0]], OBJECTS[1]]),
    ],
)
def test_every_usual_form_gives_the_same_objects(text):
    assert [each.raw for each in read_manifests(text)] == OBJECTS


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("=", "="), ("2024-01-02", "2024-01-02"), ("1:30", "1:30"), ("1.2.3", "1.2.3"), ("<<", "<<")),
        *(("y", True), ("Off", False), ("'on'", "on"), ("~", None), ("!!str 1", "1"), ("!custom 1", "1")),
        *(("0644", 420), ("0o644", 420), ("0x1F", 31), ("089", 89), ("1_000", 1000), ("1e3", 1000), (".5", 0.5)),
        ("{1: a, yes: b}", {"1": "a", "true": "b"}),
        ("{a: 1, a: 2}", {"a": 2}),
        ("[&x {a: 1, b: 1}, {<<: *x, b: 2}]", [{"a": 1, "b": 1}, {"a": 1, "b": 2}]),
    ],
)
def test_values_are_read_as_helm_reads_them(text, value):
    assert json.dumps(_load(f"value: {text}", "manifests", False)[0][1]) == json.dumps({"value": value})


def test_dates_in_a_list_of_objects_become_text():
    assert as_text([{"day": datetime.date(2024, 1, 2)}]) == '[{"day": "2024-01-02"}]'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: hunter2: c\n", "not valid YAML at line 2"),
        ("Pulled: a\nDigest: b\n---\na:\n\thunter2: 1\n", "not valid YAML at line 5"),
        ("a: 1\nb: 'hunter2\nc: 1\n", "in what starts at line 2"),
        ("a: 1\nb: *hunter2\n", "at line 2: an alias names no earlier anchor"),
        ("a: 1\nb: !hunter2!x c\n", "not valid YAML at line 2"),
        ("a: \u00e9\u00e9\u00e9\u00e9\nb: hunter2\x07\nc: 1\n", "at line 2: it has a control character"),
        ("a: 1\nb: {{ .Values.hunter2 }}\n", "at line 2: a key is itself a mapping"),
        ('{"a": 1,\n"hunter2"}}', "not valid JSON at line 2"),
        ("# note\n---\nkind: Pod\nhunter2: 1\n", "the document at line 3 has no valid apiVersion"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {hunter2: 1}\n", "has no metadata.name"),
        ('["hunter2"]', "item 1 of the document at line 1 is not a Kubernetes object"),
        ("rendered/hunter2.yaml", "Pass what `helm template` prints"),
        ("", "holds no objects"),
        ("---\n# hunter2\n", "holds no objects"),
        (CLEAN.encode("utf-16").decode(errors="replace"), "UTF-16"),
        ("a: " + "[" * 300, "nested more than 200 levels"),
        ("[" * 100_000, "line 1"),
        ("[" * 500 + "]" * 500, "nested more than 200 levels"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_bad_input_is_named_by_line_and_never_quoted(text, message):
    with pytest.raises(InputError) as raised:
        read_manifests(text)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def alias_bomb():
    levels = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 9)}]" for level in range(1, 30)]
    return "\n".join(["l0: &l0 lol", *levels])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (alias_bomb, "aliases that expand"),
        (lambda: f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "aliases that expand"),
        (lambda: "a: &a [*a]", "no earlier anchor"),
        (lambda: "#" * (MOST_MANIFEST_BYTES + 1), "limit of 64 MiB"),
    ],
)
def test_what_would_exhaust_memory_is_refused_at_once(make, message):
    text, started = make(), time.process_time()
    with pytest.raises(InputError, match=message):
        read_manifests(text)
    assert time.process_time() - started < 1


def test_helms_source_comments_tell_templates_from_definitions():
    sources = [
        "app/templates/a.yaml",
        "app/crds/b.yaml",
        "app/charts/templates/crds/c.yaml",
        "app/charts/db/templates/d.yaml",
    ]
    one = yaml.safe_dump(OBJECTS[0])
    text = "".join(f"---\n# Source: {source}\n{one}" for source in sources) + f"---\n{one}"
    assert [each.templated for each in read_manifests(text)] == [True, False, False, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "kind: A\n---\n" * 20_001 + "[",
        json.dumps([{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}] * 20_001),
    ],
    ids=["yaml", "json"],
)
def test_too_many_objects_are_refused(text):
    with pytest.raises(InputError, match="limit of 20,000 objects"):
        read_manifests(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_document_of_a_file_under_crds_is_from_there(newline):
    one = yaml.safe_dump(OBJECTS[0])
    text = f"---\n# Source: app/crds/all.yaml\n{one}---\n{one}---\n# Source: app/templates/a.yaml\n{one}---\n{one}"
    assert [each.from_crds for each in read_manifests(text.replace("\n", newline))] == [True, True, False, False]

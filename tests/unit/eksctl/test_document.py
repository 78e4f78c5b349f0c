import json

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._eksctl.convert import convert

from .support import KIND, config, notes

CLEAN = config("""\
    metadata:
      name: shop
      version: "1.30"
      tags: {Owner: Zoë, Account: "012345670123"}
    managedNodeGroups:
      - name: web
        minSize: 1
        spot: true
        preBootstrapCommands:
          - |
            echo "${HOME}"
            echo two
      - name: jobs
        minSize: 1
""")
AS_JSON = json.dumps(yaml.safe_load(CLEAN), indent="\t")
SAVED = {
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "a byte order mark in text": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "PowerShell's >": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "JSON": AS_JSON,
    "JSON in UTF-16": AS_JSON.encode("utf-16"),
    "empty documents": f"# ours\n---\n---\n{CLEAN}---\n# end\n",
    "no quotes": CLEAN.replace('"1.30"', "1.30").replace('"012345670123"', "012345670123"),
    "more quotes": CLEAN.replace("minSize: 1", 'minSize: "1"').replace("true", '"True"'),
    "yes": CLEAN.replace("true", "yes"),
    "anchors": CLEAN.replace("    minSize: 1\n", "    <<: &size {minSize: 1}\n", 1).replace(
        "    minSize: 1\n", "    <<: *size\n"
    ),
    "fields left empty": CLEAN + "vpc:\niam: {}\naddons:\nnodeGroups: []\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_same(form):
    converted = convert(SAVED[form])
    assert converted == convert(CLEAN)
    assert converted.variables["eks_version"] == "1.30"
    assert converted.variables["eks_tags"] == {"Owner": "Zoë", "Account": "012345670123"}


def test_a_document_of_another_kind_is_named():
    assert "Apply the Namespace yourself" in notes("---\nkind: Namespace\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# nothing\n", "is empty"),
        ("cluster.yaml", "plain text"),
        ("kind: Deployment", "no document with 'kind: ClusterConfig', only Deployment"),
        ("[1]", "no document with"),
        (f"{CLEAN}---\n{CLEAN}", "at each of the lines 1 and 18"),
        (f"{CLEAN}---\naddons: []", "no kind at line 18"),
        (CLEAN + "metadata: {}", "repeats a key at line 17"),
        (CLEAN.encode("cp1252"), "line 6: it has a control character, or is not UTF-8"),
        (KIND + "metadata:\n  name: {{ name }}", "template }} that was not rendered"),
        (CLEAN.replace("v1alpha5", "v1alpha4"), "apiVersion: It must be eksctl.io/v1alpha5"),
        pytest.param(CLEAN + "#" * 2**20, "limit of 1 MiB", id="large"),
    ],
)
def test_what_is_not_one_cluster_config_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError) as caught:
        convert(content)
    assert cause in str(caught.value)


@pytest.mark.parametrize("indent", ["\t", "\N{NO-BREAK SPACE} "])
def test_an_indent_that_only_looks_like_spaces_is_named(indent):
    with pytest.raises(InputError, match="is indented with a tab or a no-break space"):
        convert(f"{KIND}metadata:\n{indent}name: shop\n  region: us-east-2\n")

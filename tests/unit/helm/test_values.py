import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._helm.values import parse_values


def test_documents_are_merged_as_helm_merges_files():
    text = "a: {b: 1, c: [1], d: {e: 1}}\n---\n---\na: {c: [2], d: null}\n"
    assert parse_values(text, "values") == {"a": {"b": 1, "c": [2], "d": None}}


@pytest.mark.parametrize("text", [b"$ANSIBLE_VAULT;1.1;AES256\n61", "a: !vault |-\r\n  $ANSIBLE_VAULT;1.1;AES256"])
def test_ciphertext_is_not_taken_for_a_value(text):
    with pytest.raises(InputError, match="Ansible Vault"):
        parse_values(text, "values")


def test_a_value_may_be_the_text_of_a_vault():
    assert parse_values({"file": "$ANSIBLE_VAULT;1.1;AES256"}, "values") == {"file": "$ANSIBLE_VAULT;1.1;AES256"}

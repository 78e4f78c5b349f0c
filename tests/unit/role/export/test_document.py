import pytest
from ansible.parsing.dataloader import DataLoader

from ansible_collections.nodeready.aws.plugins.module_utils._role.export.document import document, is_unedited


@pytest.mark.parametrize(
    "text", ["1.10", "yes", "007", "a: b # c", "two\nlines\u2028", "{{ 1 + 1 }}", "{% raw %}", "~"]
)
def test_ansible_reads_back_the_text_and_no_comment_becomes_a_variable(text):
    variables = {"eks_tags": {"a": text}, "eks_nodegroups": [{"name": "a", "taints": [text]}]}
    written = document(variables, {"Notes:": [f"{text}\ny: 1"]})
    assert DataLoader().load(written) == variables and ("!unsafe" in written) == text.startswith("{")
    assert is_unedited(written) and not is_unedited(written.replace("eks_tags", "eks_tag"))

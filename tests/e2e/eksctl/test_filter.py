"""The filter in a real playbook, and the script that takes a folder."""

import json

import yaml

from ansible_collections.nodeready.aws.plugins.filter.from_eksctl import EXAMPLES
from tests.eksctl.__main__ import main

CONFIG = """\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, version: 1.30, annotations: {a: b}, tags: {Owner: "Zoë {{ 7 * 7 }}"}}
"""


def test_the_filter_keeps_text_as_text_warns_and_refuses_by_name(playbook, tmp_path):
    (tmp_path / "cluster.yaml").write_bytes(CONFIG.replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "old.yaml").write_text(CONFIG + "nodeGroups: [{name: old}]\n")
    converted = "{{ lookup('ansible.builtin.file', '%s') | nodeready.aws.from_eksctl }}"
    tasks = [
        *yaml.safe_load(EXAMPLES.replace("dest: ", f"dest: {tmp_path}/")),
        {"ansible.builtin.set_fact": {"kept": converted % "cluster.yaml"}},
        {"ansible.builtin.debug": {"msg": "owner={{ kept.eks_tags.Owner }}"}},
        {"ansible.builtin.debug": {"msg": converted % "old.yaml"}, "ignore_errors": True},
        {"ansible.builtin.debug": {"msg": "{{ no_such_text | nodeready.aws.from_eksctl }}"}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    output = playbook(tmp_path / "play.yml").output
    written = yaml.safe_load((tmp_path / "cluster-variables.yml").read_text())
    assert (written["eks_version"], written["eks_tags"]) == ("1.30", {"Owner": "Zoë {{ 7 * 7 }}"})
    assert "owner=Zoë {{ 7 * 7 }}" in output
    assert "[WARNING]: metadata.annotations have no effect" in output
    assert "nodeGroups: These are self-managed" in output
    assert "'no_such_text' is undefined" in output


def test_the_script_counts_the_files_of_a_folder(tmp_path, capsys):
    (tmp_path / "a.yaml").write_text(CONFIG.replace(" {{ 7 * 7 }}", ""))
    (tmp_path / "b.yml").write_text(CONFIG + "nodeGroups: [{name: old}]\n")
    (tmp_path / "c.yaml").write_text(CONFIG.replace("shop", "a shop"))
    (tmp_path / "LICENSE").write_text("")
    main([str(tmp_path)])
    first, second, third, total = capsys.readouterr().out.splitlines()
    assert (first, second, total) == ("a.yaml  converts", "b.yml   refused   nodeGroups", "1 of 3 convert.")
    assert third.startswith("c.yaml  invalid") and "is not a cluster name" in third

from pathlib import Path

from botocore.loaders import JSONFileLoader

from ansible_collections.nodeready.aws.plugins.module_utils._aws.models import model_loader, read_ahead


def test_a_session_parses_no_model_that_was_read_ahead(connect, monkeypatch):
    model_loader.cache_clear()
    read_ahead("eks")
    parsed, load = [], JSONFileLoader().load_file

    def noting(path):
        found = load(path)
        parsed.extend([Path(path).name] if found else [])
        return found

    monkeypatch.setattr(JSONFileLoader, "load_file", staticmethod(noting))
    connect().client("eks").get_paginator("list_clusters")
    assert {"endpoints", "service-2", "endpoint-rule-set-1", "paginators-1"}.isdisjoint(parsed)
    connect().client("sts")
    assert "service-2" in parsed


def test_a_task_still_gets_the_models_of_its_own_data_path(connect, monkeypatch, tmp_path):
    read_ahead("eks")
    monkeypatch.setenv("AWS_DATA_PATH", str(tmp_path))
    assert str(tmp_path) in connect().session.get_component("data_loader").search_paths

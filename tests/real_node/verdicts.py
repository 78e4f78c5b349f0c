"""What a case must be told, whether it runs on the real node or is replayed."""

from .case import Failure


def assert_named(case, findings):
    """The first finding is about the right object, with the kubelet's evidence and a remedy that fits."""
    assert isinstance(case, Failure) and findings, f"{case.name} has no finding."
    first = findings[0]
    assert first["object"].endswith(f"/{case.name}/{case.blamed}"), findings
    assert case.evidence in first["message"] and case.log in first["message"], first["message"]
    assert case.fix in first["remedy"], first["remedy"]
    assert case.log or "its log" not in first["remedy"], first["remedy"]
    assert len(findings) == 1, findings

"""Calls a prediction as the role's preflight does."""

from ansible_collections.nodeready.aws.plugins.module_utils._aws.lookup import find_cluster
from ansible_collections.nodeready.aws.plugins.module_utils._aws.target import connect_aws
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline


def checking_aws(seconds=30):
    return connect_aws({}, Context(Deadline(seconds), check_mode=True))


def predict(function, wanted, name="ci", **options):
    """The predicted lines and the warnings."""
    aws = checking_aws()
    named = [name] if "authentication_mode" in options else []
    lines = function(aws, *named, find_cluster(aws, name), wanted, **{"ignore": None, "planned_roles": (), **options})
    return lines, aws.context.reporter.warnings


def codes(result, severity="error"):
    return sorted(finding["code"] for finding in result["findings"] if finding["severity"] == severity)

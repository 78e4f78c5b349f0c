"""The one place where a task ends: no secret and no traceback leaves it."""

import base64

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from ansible_collections.nodeready.aws.plugins.module_utils._core.interrupts import Interrupts
from ansible_collections.nodeready.aws.plugins.module_utils._core.secrets import remember
from ansible_collections.nodeready.aws.plugins.module_utils._core.task import Task


def run(action, verbatim=(), **params):
    task = Task({}, lambda params, context: action(context), verbatim=verbatim)
    return task.run(params, Interrupts(), None, check_mode=False, diff_mode=False)


def test_a_librarys_exception_keeps_the_warnings_and_loses_its_text():
    def action(task):
        task.warn("half done")
        base64.b64decode("".join(["pass", "word", "é"]))

    result = run(action)
    assert (result["failed"], result["warnings"]) == (True, ["half done"])
    assert "unexpected ValueError" in result["msg"] and "ASCII" not in str(result)


def test_a_loaded_secret_is_masked_everywhere_but_in_the_key_that_is_meant_to_carry_it():
    secret = "s3cr3t-of-the-boundary-test"

    def action(task):
        remember(secret)
        task.warn(f"saw {secret}")
        raise NodereadyError(
            f"bad {secret!r}", findings=[{"message": secret}], data=[secret], kubeconfig={"token": secret}
        )

    result = run(action, verbatim=("kubeconfig",), option=secret)
    assert result.pop("kubeconfig") == {"token": secret}
    assert (result["msg"], result["warnings"]) == ("bad '********'", ["saw ********"])
    assert secret not in str(result)

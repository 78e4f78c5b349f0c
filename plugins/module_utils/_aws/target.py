"""Resolves the account and region of a task, holds them to what the task states, and shows them before all else."""

from __future__ import annotations

import re
from concurrent.futures import wait

from .._core.context import Context
from .._core.errors import InputError
from .._core.option_names import typed
from .._core.parallel import start
from .._core.values import JsonView
from .options import AwsOptions
from .session import Aws

# A private network may reach EKS and not STS, and the first line is not worth waiting for.
_IDENTITY_SECONDS = 2.0


def connect_aws(params: JsonView, context: Context, subject: str = "") -> Aws:
    """Return the connection that a module's options describe. Raise InputError if it leads to another account.

    `subject` is what the task works on, if that is not the cluster `cluster_name`.
    """
    wanted = _account_id(params.get("account"))
    aws = Aws(AwsOptions.parse(params), context)
    profile = f" (profile {aws.options.profile})" if aws.options.profile else ""
    if wanted and wanted != (account := aws.identity()["Account"]):
        raise InputError(
            f"{typed('account')} is {wanted}, but the credentials{profile} are those of account {account}: "
            f"{aws.identity()['Arn']}. Check {typed('profile')}, and the AWS_ variables of the environment."
        )
    if show := context.reporter.target:
        subject = subject or f"Cluster {params['cluster_name'].strip()}"
        show(f"{subject} in {aws.region} of {account_in_words(aws)}{profile}")
    return aws


def account_in_words(aws: Aws) -> str:
    """Return 'account ID', or other words if STS does not tell it promptly."""
    asking = start(aws.impatient().optional().identity)
    answered = wait([asking], _IDENTITY_SECONDS).done and not asking.exception()
    return f"account {asking.result()['Account']}" if answered else "an account that STS did not name"


def _account_id(value: str | None) -> str | None:
    """The console shows an id with hyphens."""
    if value is None:
        return None
    digits = re.sub(r"[-\s]", "", value)
    if not re.fullmatch(r"[0-9]{12}", digits):
        raise InputError(
            f"{typed('account')} is {value!r}, but an account's id has 12 digits. Write it in quotes, as YAML reads "
            "one that starts with 0 as another number."
        )
    return digits

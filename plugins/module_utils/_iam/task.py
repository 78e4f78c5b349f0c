"""What eks_iam_role does, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge, predict
from .._core.report import Ignore
from .._core.text import join_names
from .._core.values import Json
from .._core.writes import Clearance
from .plan import gaps
from .preflight import check_writes
from .resource import AbsentRole, PresentRole
from .spec import IamRoleSpec, home_of, parse_role


def manage_role(params: Json, context: Context) -> Json:
    """Converge the IAM role that the options describe."""
    aws = connect_aws(params, context)
    wanted = parse_role(params, home_of(aws, params["cluster_name"]))
    if params["state"] == "absent":
        return converge(context, AbsentRole(aws, wanted, params["ignore"]))
    return converge(context, PresentRole(aws, wanted), partial(_preflight, aws, params["ignore"]))


def predict_role(aws: Aws, wanted: IamRoleSpec, *, present: bool, ignore: Ignore) -> list[str]:
    """Return a line for what eks_iam_role would change, or raise what it would refuse."""
    if not present:
        return predict(aws.context, [AbsentRole(aws, wanted, ignore)])
    return predict(aws.context, [PresentRole(aws, wanted)], partial(_preflight, aws, ignore))


def _preflight(aws: Aws, ignore: Ignore, planned: Sequence[Convergence[PresentRole]]) -> Clearance:
    """Check the writes to a role of ours. Of anyone else's, only warn of what it lacks."""
    wanted, live = planned[0].resource.wanted, planned[0].live
    if live is None or live.is_made_for(wanted):
        return check_writes(aws, wanted, live, ignore)
    if lacking := gaps(wanted, live):
        aws.context.warn(
            f"The IAM role {wanted.name} was not made by nodeready.aws for this cluster, so it was left alone, "
            f"although it lacks {join_names(lacking, 6)}."
        )
    return Clearance()

"""An IAM role that is wanted present, and one that is wanted absent, for the driver."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from .._aws.errors import AwsDenied, AwsNotFound
from .._aws.policies import listed
from .._aws.principals import IAM_LAG_SECONDS
from .._aws.session import Aws
from .._core.errors import Conflict, ServiceError
from .._core.report import Ignore
from .._core.resource import Resource
from .._core.steps import Plan, Step
from .._core.values import Json
from .._core.writes import Clearance
from .plan import LiveRole, plan_removal, plan_role
from .preflight import Removal, check_removal
from .spec import IamRoleSpec

# How long IAM may still count a policy as attached, or miss a role that exists.
_CONSISTENCY_SECONDS = 10.0


def read_role(aws: Aws, wanted: IamRoleSpec) -> LiveRole | None:
    """Return the role of the wanted name, whoever made it."""
    try:
        role = aws.call("iam", "GetRole", RoleName=wanted.name)["Role"]
        attached = aws.items("iam", "ListAttachedRolePolicies", "AttachedPolicies", RoleName=wanted.name)
        names = list(wanted.preset.inline)
        if wanted.is_exact:
            names = aws.items("iam", "ListRolePolicies", "PolicyNames", RoleName=wanted.name)
    except AwsNotFound:
        return None
    inline = {
        name: aws.find("iam", "GetRolePolicy", "PolicyDocument", RoleName=wanted.name, PolicyName=name)
        for name in names
    }
    return LiveRole(
        arn=role["Arn"],
        path=role["Path"],
        statements=listed(role["AssumeRolePolicyDocument"].get("Statement")),
        policies=sorted(policy["PolicyArn"] for policy in attached),
        boundary=role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"),
        tags={tag["Key"]: tag["Value"] for tag in role.get("Tags") or []},
        last_used_region=role.get("RoleLastUsed", {}).get("Region"),
        inline={name: tuple(listed(policy.get("Statement"))) for name, policy in inline.items() if policy},
    )


class _RoleResource(Resource[LiveRole]):
    unseen_seconds = IAM_LAG_SECONDS

    def __init__(self, aws: Aws, wanted: IamRoleSpec) -> None:
        self.wanted, self.subject = wanted, f"IAM role {wanted.name}"
        self._aws = aws

    def read(self) -> LiveRole | None:
        return read_role(self._aws, self.wanted)

    def send(self, step: Step, live: LiveRole | None) -> None:
        self._aws.call("iam", step.operation, RoleName=self.wanted.name, **step.request)

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        if isinstance(error, AwsNotFound) and self.wanted.name in error.detail:
            return IAM_LAG_SECONDS
        return _CONSISTENCY_SECONDS if isinstance(error, Conflict) else super().retry_seconds(step, error)


class PresentRole(_RoleResource):
    """Makes or completes a role. One without the collection's tags is never written to."""

    def plan(self, live: LiveRole | None) -> Plan:
        return plan_role(self.wanted, live)

    def result(self, live: LiveRole | None, plan: Plan) -> Json:
        arn = live.arn if live else self.wanted.arn
        return {"name": self.wanted.name, "arn": arn, "owned": not live or live.is_made_for(self.wanted), **plan.after}

    def summary(self, live: LiveRole | None, plan: Plan) -> str:
        return f"update {self.subject}: {', '.join(plan.lines)}" if live else f"create {self.subject}"


class AbsentRole(_RoleResource):
    """Deletes a role that the collection made, unless something uses it. The first read, or `check`, tells."""

    present = False

    def __init__(
        self, aws: Aws, wanted: IamRoleSpec, ignore: Ignore, check: Callable[[LiveRole], Removal] | None = None
    ) -> None:
        super().__init__(aws, wanted)
        self._check = check or (lambda live: check_removal(aws, wanted, live, ignore))
        self._profiles, self._inline = list[str](), list[str]()
        self._found: LiveRole | None = None

    def read(self) -> LiveRole | None:
        aws, wanted, live = self._aws, self.wanted, super().read()
        if live is None or self._found:
            return live
        self._found = live
        if not live.is_made_for(wanted):
            aws.context.warn(
                f"The {self.subject} was not made by nodeready.aws for this cluster, so it was left alone."
            )
            return live
        with suppress(AwsNotFound):
            removal = self._check(live)
            self.clearance, self._profiles = removal.clearance, removal.profiles
            if self.clearance.calls:
                self._inline = aws.items("iam", "ListRolePolicies", "PolicyNames", RoleName=wanted.name)
        return live

    def send(self, step: Step, live: LiveRole | None) -> None:
        try:
            super().send(step, live)
        except AwsDenied as error:
            if step.operation != "RemoveRoleFromInstanceProfile" or self.clearance.report.findings:
                raise
            self._aws.context.warn(f"The {self.subject} is kept, as it is still in an instance profile of EKS. {error}")
            # The driver plans again after an error, and then finds nothing left to do.
            self.clearance = Clearance()
            raise

    def plan(self, live: LiveRole | None) -> Plan:
        return plan_removal(live, self._profiles, self._inline) if live and self.clearance.calls else Plan({}, {})

    def result(self, live: LiveRole | None, plan: Plan) -> Json:
        name, found = self.wanted.name, self._found
        if found is None:
            return {"name": name, "msg": f"This account has no IAM role {name}, so none was deleted."}
        owned = found.is_made_for(self.wanted)
        return {"name": name, "arn": found.arn, "owned": owned, "findings": self.clearance.report.findings_result()}

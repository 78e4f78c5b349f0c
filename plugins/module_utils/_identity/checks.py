"""The checks that come before any identity is written. Each is made only for what changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from .._aws.lookup import all_fargate_profiles
from .._aws.policies import listed
from .._aws.principals import read_principal
from .._core.checks import Checks
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.steps import Effect, Step
from .._core.text import counted, join_names
from .._core.writes import Write
from .._iam.preflight import policy_checks
from .._kube import kinds
from .._kube.errors import KubeDenied, KubeError
from .association import PresentAssociation
from .chains import Chain
from .cluster import ClusterView, issuer_of, read_provider
from .karpenter.nodes import karpenter_instances
from .roles import OwnRole
from .service_account import ServiceAccount
from .trust import trust_gap

CODES = {
    "identity_role_missing": """
        Error. `role_arn` does not exist, or for Pod Identity is in another account than the cluster. Reach another
        account with `target_role_arn`.
    """,
    "identity_role_untrusted": """
        Error. The trust policy of `role_arn` does not let this service account assume it. Conditions on the cluster,
        the namespace, the service account and the audience are judged. Others count as met.
    """,
    "identity_agent_missing": """
        Warning. An association is made, but the cluster has neither the add-on `eks-pod-identity-agent` nor Auto Mode,
        so pods get no credentials. Ignore it if you run the agent yourself.
    """,
    "identity_on_fargate": """
        Warning. A Fargate profile selects the namespace of a new association. Pod Identity does not work on Fargate.
        The role refuses it for a new cluster that has only Fargate.
    """,
    "oidc_provider_missing": """
        Error. `method: irsa` needs the cluster's OIDC provider in IAM: run `eks_oidc_provider` first. In check mode it
        is a warning, as an earlier task may only have planned the provider.
    """,
    "service_account_refused": """
        Error. Kubernetes refused a dry-run of the ServiceAccount or its namespace, for lack of rights or by a policy.
    """,
    "pods_need_restart": """
        Warning. Pods of the service account are running. They get a new identity only when they are made anew.
    """,
    "identity_in_use": """
        Error. Pods of the service account are running, and would lose their AWS rights: the identity is removed, or it
        changes between Pod Identity and IRSA, or IRSA's old role is deleted. Stop them first, or ignore this code and
        restart them afterwards.
    """,
    "karpenter_nodes_left": """
        Error. Karpenter's node role and queue are to go while the cluster has instances that Karpenter launched. They
        would be cut off and go on costing money. Once the cluster is gone, the removal terminates them instead.
    """,
}

REBIND_IDENTITY = Write(
    (
        *("eks:UpdatePodIdentityAssociation", "eks:DeletePodIdentityAssociation"),
        *("PATCH serviceaccounts", "DELETE serviceaccounts"),
    ),
    "An identity's role, `method` or `state: absent`; a purge",
    "The association or annotation changes or goes, unless an add-on owns it. A ServiceAccount goes only if the "
    "collection made it.",
    {"identity_in_use": "the AWS rights of running pods"},
)
DELETE_KARPENTER = Write(
    (
        *("sqs:SetQueueAttributes", "sqs:DeleteQueue", "events:PutRule", "events:PutTargets", "events:RemoveTargets"),
        *("events:DeleteRule", "eks:DeleteAccessEntry", "ec2:TerminateInstances", "ec2:DeleteLaunchTemplate"),
        *("iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile", "ec2:DeleteTags"),
    ),
    "The identity with Karpenter's preset; a teardown",
    "Its queue, rules and access entry are mended, or go with its templates, instance profiles and the discovery tags "
    "that were added for it. Its instances are terminated only once their cluster has gone.",
    {"karpenter_nodes_left": "the instances of a cluster that stays"},
)
_AGENT = "eks-pod-identity-agent"
_NEW_PROVIDER_SECONDS = 3.0


def needed_checks(view: ClusterView, chains: Sequence[Chain]) -> Checks:
    """Return the checks that the plans call for, by name. None is run yet."""
    checks: Checks = {}
    associated = []
    for chain in chains:
        wanted, subject = chain.wanted, chain.wanted.subject
        for link in chain.links:
            if isinstance(link.resource, OwnRole):
                of_role = policy_checks(view.aws, link.resource.wanted, link.live)
                checks |= {f"{name} ({link.resource.wanted.name})": check for name, check in of_role.items()}
            elif isinstance(link.resource, PresentAssociation) and link.plan.has(Effect.CREATE):
                associated.append(chain)
            elif isinstance(link.resource, ServiceAccount) and link.plan.steps and view.has_endpoint:
                checks[f"service_account ({subject})"] = partial(
                    _dry_run, view, subject, link.resource, link.plan.steps[0]
                )
        if wanted.present and wanted.role_arn and chain.rebinds:
            checks[f"role ({subject})"] = partial(_given_role, view, chain)
        if chain.rebinds and view.has_endpoint:
            checks[f"pods ({subject})"] = partial(_running_pods, view, chain)
        if chain.removes_karpenter and view.described:
            checks["karpenter_nodes"] = partial(_karpenter_nodes, view)
    if any(chain.wanted.is_irsa for chain in chains):
        checks["oidc_provider"] = partial(_provider, view)
    if associated:
        checks["agent"] = partial(_agent, view)
    if associated and view.described:
        checks["fargate"] = partial(_fargate, view, associated)
    return checks


def _given_role(view: ClusterView, chain: Chain) -> Iterator[Finding]:
    aws, wanted, arn, home = view.aws, chain.wanted, chain.role_arn, view.home
    about = f"Role/{arn.rpartition('/')[2]}"
    if arn.split(":")[4] != home.account:
        if not wanted.is_irsa:
            message = f"{arn} is in another account, but an association takes only a role of the cluster's."
            yield Finding("identity_role_missing", ERROR, about, message, "Give it as target_role_arn.", PERMANENT)
        return
    if arn in view.expected.roles:
        return
    role = read_principal(aws, "Role", arn.rpartition("/")[2], aws.context.deadline)
    if role is None or role["Arn"] != arn:
        # In check mode, an earlier task may only have planned it.
        severity = WARNING if aws.context.check_mode and not view.is_prediction and not role else ERROR
        remedy = f"Its ARN is {role['Arn']}." if role else "Make it first, or give policies in place of role_arn."
        yield Finding("identity_role_missing", severity, about, f"{arn} does not exist.", remedy, PERMANENT)
        return
    issuer = issuer_of(view.described)
    if wanted.is_irsa and issuer is None:
        return  # Nobody can trust an issuer that is not known yet. The step itself judges it.
    statements, provider = listed(role["AssumeRolePolicyDocument"].get("Statement")), view.provider_arn
    if gap := trust_gap(statements, wanted, home, (issuer or "").removeprefix("https://"), provider):
        remedy = "Fix its trust policy, or give policies in place of role_arn to get a role that fits."
        message = f"The trust policy of {arn} {gap}."
        yield Finding("identity_role_untrusted", ERROR, about, message, remedy, PERMANENT)


def _provider(view: ClusterView) -> Iterator[Finding]:
    planned, context = view.expected.oidc_provider, view.aws.context
    # One that the task before has made may not be readable yet.
    lag = context.deadline.within(0 if context.check_mode else _NEW_PROVIDER_SECONDS)
    if planned:
        return
    while issuer_of(view.described):
        if read_provider(view.aws, view.provider_arn):
            return
        if lag.expired:
            break
        lag.sleep(1.0)
    yield Finding(
        "oidc_provider_missing",
        WARNING if context.check_mode and not view.is_prediction else ERROR,
        f"Cluster/{view.home.cluster}",
        "IAM has no OIDC provider for this cluster, so no pod could assume a role through IRSA.",
        "Run nodeready.aws.eks_oidc_provider first, or use method: pod_identity.",
        PERMANENT,
    )


def _agent(view: ClusterView) -> Iterator[Finding]:
    there = view.expected.agent
    if there is None:
        key = {"clusterName": view.home.cluster, "addonName": _AGENT}
        is_unknown = view.described is None
        there = is_unknown or view.settings["auto_mode"] or bool(view.aws.find("eks", "DescribeAddon", "addon", **key))
    if not there:
        message = "The cluster lacks this add-on, and without it pods get no credentials through Pod Identity."
        remedy = "Install it with nodeready.aws.eks_addon."
        yield Finding("identity_agent_missing", WARNING, f"Addon/{_AGENT}", message, remedy, PERMANENT)


def _fargate(view: ClusterView, chains: Sequence[Chain]) -> Iterator[Finding]:
    for profile in all_fargate_profiles(view.aws, view.home.cluster):
        patterns = [each.get("namespace", "") for each in profile.get("selectors") or ()]
        for wanted in (chain.wanted for chain in chains):
            if any(fnmatchcase(wanted.namespace, pattern) for pattern in patterns):
                yield Finding(
                    "identity_on_fargate",
                    WARNING,
                    f"ServiceAccount/{wanted.subject}",
                    f"The Fargate profile {profile['fargateProfileName']} selects pods in its namespace, and Pod "
                    "Identity does not work on Fargate.",
                    "If its pods run there, use method: irsa.",
                    PERMANENT,
                )


def _dry_run(view: ClusterView, subject: str, account: ServiceAccount, step: Step) -> Iterator[Finding]:
    try:
        account.dry_run(step)
    except KubeError as error:
        # In a prediction the caller may yet get its rights. Anything else passes by itself, or is planned again.
        if error.status not in (400, 403, 422) or (view.is_prediction and isinstance(error, KubeDenied)):
            raise
        remedy = "Give the caller that right, or set create_service_account: false and let the chart make it."
        yield Finding("service_account_refused", ERROR, f"ServiceAccount/{subject}", str(error), remedy, PERMANENT)


def _running_pods(view: ClusterView, chain: Chain) -> Iterator[Finding]:
    """Name the pods that a change does not reach, or that it leaves without credentials."""
    wanted, about = chain.wanted, f"ServiceAccount/{chain.wanted.subject}"
    running = f"spec.serviceAccountName={wanted.service_account},status.phase!=Succeeded,status.phase!=Failed"
    path, kube = kinds.PODS.path(wanted.namespace), view.kube(optional=True)
    pods = kube.items(path, lambda pod: str(pod["metadata"]["name"]), fields=running, metadata_only=True)
    if not pods:
        return
    which = f"It has {counted(len(pods), 'running pod')} ({join_names(pods)}). Running pods"
    restart = f"kubectl -n {wanted.namespace} rollout restart deployment NAME"
    if chain.cuts_off_pods:
        remedy = "Stop them first, or ignore identity_in_use" + (f" and then run {restart}." if wanted.present else ".")
        yield Finding("identity_in_use", ERROR, about, f"{which} would lose their AWS rights.", remedy, PERMANENT)
    else:
        remedy = f"Restart them, as with {restart}."
        yield Finding("pods_need_restart", WARNING, about, f"{which} do not get the new identity.", remedy, PERMANENT)


def _karpenter_nodes(view: ClusterView) -> Iterator[Finding]:
    if left := [name for name, state in karpenter_instances(view.aws, view.home).items() if state != "shutting-down"]:
        yield Finding(
            "karpenter_nodes_left",
            ERROR,
            f"Cluster/{view.home.cluster}",
            f"Karpenter still has {counted(len(left), 'instance')} ({join_names(left, 6)}), which would be cut off.",
            "While Karpenter runs, kubectl delete nodepools --all drains and ends them. Then run this again.",
            PERMANENT,
        )

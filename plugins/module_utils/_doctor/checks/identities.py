"""The chain by which a pod gets AWS rights, and its first broken link. Pure.

The links are the account's association or annotation, the agent or OIDC provider, the role and its trust, and last the
hop limit of the instance metadata.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..._addon.catalog import IDENTITY_AGENT, WORKLOAD_KINDS
from ..._aws.policies import listed
from ..._chart.observe.last_words import LastWords
from ..._core.findings import ERROR, WARNING, Finding
from ..._core.text import join_names
from ..._health.controllers import without_identity
from ..._health.snapshot import Snapshot
from ..._health.system import app_name, auto_mode, is_fargate
from ..._iam.trust import STS_AUDIENCE
from ..._identity.trust import trust_gap
from ..._kube.records import Pod
from ..census import Census, Identity
from ..patience import error

CODES = {
    "identity_missing": """
        A pod's log says that it finds no AWS credentials, and its service account has neither a Pod Identity
        association nor an IRSA role.
    """,
    "identity_role_unchecked": """
        A warning, with which the cluster is not `healthy`: a service account's role is in another AWS account, so the
        doctor cannot read it.
    """,
    "metadata_unreachable": """
        A pod's log says that it cannot reach the instance metadata, and its node has a hop limit of 1, which admits
        only the host's own network. That is the default of Amazon Linux 2023.
    """,
}

# What AWS's SDKs and controllers say.
_NO_METADATA = re.compile(
    r"^(?=.*(?:ec2imds|EC2 ?Metadata|EC2 IMDS|instance metadata|169\.254\.169\.254))"
    r"(?=.*(?:error|fail|unable|timeout|timed out|deadline|401))",
    re.IGNORECASE | re.MULTILINE,
)
_NO_CREDENTIALS = re.compile(
    r"NoCredentialProviders|no EC2 IMDS role found|Unable to locate credentials|load (AWS )?credentials from any"
)
_REFUSED_BY_STS = re.compile(r"WebIdentity|No OpenIDConnect provider")
_OF_AWS = re.compile(r"\baws|\bsts\b|AccessDenied|Unauthorized|credential|identity|assume", re.IGNORECASE)


class Chains:
    """Holds in `broken` the first broken link of each service account that is given a role and is in use."""

    def __init__(self, snapshot: Snapshot, census: Census) -> None:
        self._snapshot, self._census, self._identities = snapshot, census, census.identities
        self.agents = [
            x for x in snapshot.workloads if x.kind == "DaemonSet" and IDENTITY_AGENT in f"{x.name} {app_name(x)}"
        ]
        given = ((key, each) for key, each in self._identities.given.items() if each)
        self.broken = {key: link for key, each in given if (link := next(self._links(each), None))}
        in_use = {(each.namespace, each.service_account) for each in snapshot.workloads}
        self._unused: dict[str, list[str]] = defaultdict(list)
        for namespace, name in self._identities.given.keys() - in_use:
            for part in (namespace, name):
                self._unused[part].append(f"{namespace}/{name}")

    def _links(self, identity: Identity) -> Iterator[Finding]:
        known, spec, snapshot = self._identities, identity.spec, self._snapshot
        arn, account = spec.role_arn or "", f"service account {spec.subject}"
        ref = f"Role/{arn.rpartition('/')[2]}" if "/" in arn else f"ServiceAccount/{spec.subject}"
        is_judged = spec.is_irsa and not identity.has_own_audience
        if is_judged and known.audiences is not None and STS_AUDIENCE not in known.audiences:
            which = f" with the audience {STS_AUDIENCE}" if known.audiences else ""
            message = f"IAM has no OIDC provider{which} for this cluster, so no pod can assume a role through IRSA."
            yield error("oidc_provider_missing", snapshot.ref, message, "Run nodeready.aws.eks_oidc_provider.")
        if not (spec.is_irsa or self.agents or auto_mode(snapshot) or snapshot.unreadable("daemonsets")):
            message = "It is not installed, so no pod gets credentials through Pod Identity."
            yield error(
                "identity_agent_missing", f"Addon/{IDENTITY_AGENT}", message, "Install it with nodeready.aws.eks_addon."
            )
        remedy = "Or let nodeready.aws.eks_pod_identity make a role that fits."
        if identity.statements is None:
            message = f"The {account} is given {arn!r}, which is no role that exists."
            yield error("identity_role_missing", ref, message, f"Correct the ARN. {remedy}")
        if identity.statements is None or known.home is None or identity.has_own_audience:
            return
        if gap := trust_gap(identity.statements, spec, known.home, known.issuer, known.provider_arn):
            named = (each.get("Principal") for each in identity.statements if each.get("Effect") == "Allow")
            trusted = [x for each in named if isinstance(each, dict) for one in each.values() for x in listed(one)]
            tests = (x for each in identity.statements for x in (each.get("Condition") or {}).values())
            trusted += [
                str(x) for test in tests for key, one in test.items() if key.endswith(":sub") for x in listed(one)
            ]
            message = f"The {account} is given {arn}, whose trust policy {gap}. It names {join_names(trusted, 5)}."
            yield error("identity_role_untrusted", ref, message, f"Correct its trust policy. {remedy}")

    def unread(self) -> Iterator[Finding]:
        """Yield a warning for each role of another account."""
        for key, arn in self._identities.foreign.items():
            message = f"Its role {arn} is not in the cluster's account, so its trust could not be checked."
            remedy = "Check the account in the ARN. If it is meant so, ignore this code."
            finding = error("identity_role_unchecked", f"ServiceAccount/{'/'.join(key)}", message, remedy)
            yield replace(finding, severity=WARNING, undecided=True)

    def needs_agent(self, pod: Pod) -> bool:
        """Return whether the pod gets its rights through Pod Identity."""
        identity = self._identities.given.get((pod.namespace, pod.service_account))
        return bool(identity and not identity.spec.is_irsa)

    def of_pod(self, pod: Pod) -> Finding | None:
        """Return the broken link of a pod that crashes or is not Ready, if it needs AWS and there is one."""
        key, known = (pod.namespace, pod.service_account), self._identities
        node = self._snapshot.nodes_by_name.get(pod.node_name)
        log = "\n".join(self._census.last_words.get(pod.owner, LastWords()).lines)
        account, lacks_credentials = f"ServiceAccount/{'/'.join(key)}", bool(_NO_CREDENTIALS.search(log))
        if link := self.broken.get(key):
            return link if not log or _OF_AWS.search(log) else None
        if key in known.foreign and _REFUSED_BY_STS.search(log):
            message = f"STS does not let its pods assume {known.foreign[key]}, which is not in the cluster's account."
            remedy = "Check the account in the ARN. That account needs the cluster's OIDC provider, and the trust."
            return error("identity_role_untrusted", account, message, remedy)
        if node and is_fargate(node) and self.needs_agent(pod):
            message = "It has an association, but its pods run on Fargate, where Pod Identity does not work."
            return error("identity_on_fargate", account, message, "Give it its role with method: irsa.")
        if lacks_credentials and key in known.given and not pod.has_aws_identity:
            restart = f"`kubectl -n {pod.namespace} rollout restart {pod.owner_kind.lower()} {pod.owner_name}`"
            is_workload = pod.owner_kind in WORKLOAD_KINDS
            message = "It is given a role, but its pods have no token for it, as they were made before that."
            return error("pods_need_restart", account, message, restart if is_workload else "Make the pods anew.")
        has_none = key not in known.given and not pod.has_aws_identity
        near = [*self._unused.get(key[0], ()), *self._unused.get(key[1], ())][:100] if has_none else []
        is_cut_off = pod.node_name in known.closed_metadata and not pod.placement.host_network
        if node and is_cut_off and _NO_METADATA.search(log) and not (lacks_credentials and near):
            return _hop_limit(pod, f"Nodegroup/{node.group}" if node.group else f"Node/{node.name}", has_none)
        hint = f" No workload uses {join_names(near)}, which has a role." if near else ""
        if has_none and (controller := self._census.controllers.get(pod.owner)) and pod.container.crash:
            finding = without_identity(pod.owner, pod.namespace, pod.service_account, controller)
            return replace(finding, severity=ERROR, message=finding.message + hint)
        if has_none and lacks_credentials and known.is_complete:
            message = (
                f"Its pods ask for AWS credentials, but it has no Pod Identity association and no IRSA role.{hint}"
            )
            remedy = "Give it a role with nodeready.aws.eks_pod_identity, and restart the pods."
            return error("identity_missing", account, message, remedy)
        return None


def _hop_limit(pod: Pod, ref: str, lacks_identity: bool) -> Finding:
    message = "Its instance metadata has a hop limit of 1, so pods get neither the node's role nor its region and VPC."
    own = "its region and VPC in its settings"
    own = f"a role with nodeready.aws.eks_pod_identity, and {own}" if lacks_identity else own
    remedy = (
        f"Give {pod.owner} {own}. Or set metadata_options.http_put_response_hop_limit to 2, which lets every pod of "
        "those nodes use the node's role."
    )
    return error("metadata_unreachable", ref, message, remedy)

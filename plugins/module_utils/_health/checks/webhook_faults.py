"""Why a webhook cannot be called: from its objects, or from the API server's error. Pure."""

from __future__ import annotations

from datetime import datetime, timezone

from ..._core.findings import NODE_GRACE, PERMANENT, SHORT_GRACE
from ..._core.text import join_names, sentence
from ..._kube.webhooks import Webhook
from ..pod_faults import RESTART_GRACE
from ..snapshot import Snapshot
from ..system import CA_INJECTOR, is_running
from ..workloads import Diagnosis, Upstream, diagnose

# For cert-manager to issue a certificate and inject its CA, and for the kubelet to bring it to the backend.
_ISSUING_GRACE = 120.0
_TIMEOUT_WORDS = ("deadline exceeded", "i/o timeout", "Client.Timeout", "handshake timeout", "request canceled")


def static_fault(snapshot: Snapshot, webhook: Webhook, upstream: Upstream) -> Diagnosis | None:
    """Return a fault that shows without a call, in the webhook's Service, backend or caBundle, or None."""
    seen = not snapshot.unreadable("services", "endpointslices")
    if seen and webhook.service and (diagnosis := _service_fault(snapshot, webhook, webhook.service, upstream)):
        return diagnosis
    if webhook.ca_expires is not None and webhook.ca_expires < snapshot.now:
        day = datetime.fromtimestamp(webhook.ca_expires, timezone.utc).date()
        return _certificate_fault(snapshot, webhook, f"its caBundle expired on {day}.")
    return None


def _service_fault(snapshot: Snapshot, webhook: Webhook, key: tuple[str, str], upstream: Upstream) -> Diagnosis | None:
    """Return why the webhook's Service cannot take a call, or None if it can."""
    name, service = "/".join(key), snapshot.services.get(key)
    remove = (
        f"If that was uninstalled on purpose, run `kubectl delete {webhook.kind.lower()} {webhook.configuration}`, "
        "which turns off every webhook in that configuration."
    )
    reinstall = "Reinstall its owner." + ("" if not webhook.rules else f" {remove}")
    if service is None:
        return Diagnosis(f"its Service {name} does not exist.", reinstall, PERMANENT)
    if not service.external and webhook.port not in service.ports:
        ports = join_names(map(str, service.ports)) or "none"
        text = f"it is called on port {webhook.port}, but Service {name} has {ports}."
        return Diagnosis(text, "Make the webhook's clientConfig.service.port and the Service agree.", PERMANENT)
    if snapshot.serves(service):
        return None
    lead = f"its Service {name} has no ready endpoints"
    backend = snapshot.backend_of(service)
    if backend is None:
        # Pods may come from a controller that the gate does not read.
        starting = any(
            service.selector and pod.namespace == key[0] and service.selector.matches(pod.labels)
            for pod in snapshot.pods
            if snapshot.is_live(pod)
        )
        if starting:
            return Diagnosis(f"{lead}: its pods are not Ready.", f"See why: kubectl -n {key[0]} describe pods")
        if unreadable := snapshot.unreadable("daemonsets", "deployments", "statefulsets"):
            return Diagnosis(f"{lead}. {unreadable}", f"See why: kubectl -n {key[0]} describe pods", RESTART_GRACE)
        return Diagnosis(f"{lead}, and no workload makes the pods that it selects.", reinstall, PERMANENT)
    diagnosis = diagnose(snapshot, backend, upstream)
    return Diagnosis(
        f"{lead}: {diagnosis.text}", diagnosis.remedy, diagnosis.grace, diagnosis.causes, subjects=(backend.ref,)
    )


def call_fault(snapshot: Snapshot, webhook: Webhook, error: str) -> Diagnosis:
    """Explain the API server's `error` for a webhook whose objects look correct."""
    reason = error.rpartition('": ')[2]
    if "x509:" in error or "unable to load root certificates" in error:
        detail = error[error.find("x509:") :] if "x509:" in error else "its caBundle holds no certificate"
        return _certificate_fault(snapshot, webhook, f"the API server does not trust it ({sentence(detail)[:-1]}).")
    if "Address is not allowed" in error:
        text = "its pods have addresses outside the VPC, which the EKS control plane refuses to call."
        return Diagnosis(text, "Run its pods with hostNetwork: true, or give them VPC addresses.", PERMANENT)
    if any(words in error for words in _TIMEOUT_WORDS):
        return _timeout_fault(snapshot, webhook)
    if "no such host" in error:
        return Diagnosis(f"its host {webhook.host} does not resolve.", "Correct its clientConfig.url.", SHORT_GRACE)
    # Refused connections, resets and endpoints that lag all come with a backend that is starting or stopping.
    target = f"port {_target_port(snapshot, webhook)} of its pods" if webhook.service else webhook.host
    grace = NODE_GRACE if "no route to host" in error else SHORT_GRACE
    return Diagnosis(f"calling it failed: {sentence(reason)}", f"Check what listens on {target}.", grace)


def _certificate_fault(snapshot: Snapshot, webhook: Webhook, text: str) -> Diagnosis:
    """Return the diagnosis for a bad certificate. It is waited for if something may still inject the CA."""
    if webhook.ca_injected and (is_running(snapshot, CA_INJECTOR) or "deployments" in snapshot.denied):
        remedy = "cert-manager injects its caBundle: check the Certificate that its inject-ca annotation names."
        return Diagnosis(text, remedy, _ISSUING_GRACE)
    if webhook.ca_injected:
        remedy = "Its caBundle comes from cert-manager's cainjector, which is not running: install or fix cert-manager."
        return Diagnosis(text, remedy, PERMANENT)
    remedy = "Give the backend a valid certificate and put its CA in clientConfig.caBundle, or upgrade its owner."
    # Some operators fill in an empty caBundle themselves, moments after they turn Ready.
    return Diagnosis(text, remedy, PERMANENT if webhook.has_ca else SHORT_GRACE)


def _timeout_fault(snapshot: Snapshot, webhook: Webhook) -> Diagnosis:
    """Return the diagnosis for a call that timed out, with the port and the security group to check."""
    if not webhook.service:
        text = f"{webhook.host} gave no answer within {webhook.timeout} s."
        return Diagnosis(text, f"Let the control plane reach {webhook.host}, or speed it up.", NODE_GRACE)
    port = _target_port(snapshot, webhook)
    service = snapshot.services.get(webhook.service)
    nodes = (snapshot.nodes_by_name.get(name) for name in (service.endpoint_nodes if service else ()))
    groups = join_names(node.group for node in nodes if node and node.group)
    network = snapshot.aws.cluster.get("resourcesVpcConfig", {}) if snapshot.aws else {}
    source = (
        f"cluster security group {network['clusterSecurityGroupId']}" if network.get("clusterSecurityGroupId") else ""
    )
    return Diagnosis(
        f"its pods are Ready but gave no answer on port {port} within {webhook.timeout} s: "
        "the port is dropped, the backend is too slow, or its instance has just gone.",
        f"Allow TCP {port} (not the {webhook.port} of the error's URL) from {source or 'the control plane'} in the "
        f"security groups of {f'node group {groups}' if groups else 'its nodes'}. A launch template with its own "
        "security groups replaces the cluster's.",
        NODE_GRACE,
    )


def _target_port(snapshot: Snapshot, webhook: Webhook) -> int | str:
    service = snapshot.services.get(webhook.service) if webhook.service else None
    return service.ports.get(webhook.port, webhook.port) if service else webhook.port

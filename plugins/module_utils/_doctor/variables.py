"""The variables of the playbook nodeready.aws.doctor. Pure."""

from __future__ import annotations

_READ = ("cluster_name", "region", "profile", "account", "kubeconfig", "kubeconfig_context")
_OWN = ("upgrade_to", "reports", "ignore")
# The variable for each name without eks_, and for what people write for one that is not close to it in its letters.
MEANINGS = {
    **{name: f"eks_{name}" for name in (*_READ, *_OWN)},
    **dict.fromkeys(("upgrade_version", "target_version"), "eks_upgrade_to"),
    "context": "eks_kubeconfig_context",
}

"""Edits webhook configurations, starting again from a fresh read whenever someone else wrote first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._core.errors import NodereadyError, TransientError
from .._core.values import Json
from .._core.wait import retry
from .._core.writes import Write, as_named
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.errors import KubeError

# Restoring happens after a timeout too, so an edit has time of its own.
EDIT_SECONDS = 30.0
EXEMPT_PODS = Write(
    ("PATCH mutatingwebhookconfigurations", "PATCH validatingwebhookconfigurations"),
    "`eks_webhook_unblock`",
    "Once a deadlock is proven, a webhook exempts a few pods for a while. The [undo "
    "record](../maintainers/stored-formats.md#the-undo-record) is in the same write.",
)


@dataclass(frozen=True)
class Edit:
    """The webhooks of one configuration, before and after a patch."""

    ref: str
    before: list[Json]
    after: list[Json]

    def diff(self, note: str) -> Json:
        """Return the change in match conditions as an Ansible diff, with `note` in its header."""

        def conditions(webhooks: list[Json]) -> Json:
            return {webhook["name"]: {"matchConditions": webhook.get("matchConditions", [])} for webhook in webhooks}

        return {
            "before_header": self.ref,
            "after_header": f"{self.ref} ({note})",
            "before": conditions(self.before),
            "after": conditions(self.after),
        }


def edit_configuration(
    kube: KubeClient, key: tuple[str, str], make_patch: Callable[[Json], Json | None], *, check_mode: bool
) -> Edit | None:
    """Patch the configuration `key`, a (kind, name), with what `make_patch` returns for it. Retry on a conflict.

    Return None if there was nothing to change, or the configuration is gone.
    """
    kind, name = key
    path = kinds.BY_NAME[kind].path(name=name)

    def attempt() -> Edit | None:
        configuration = kube.find(path)
        patch = make_patch(configuration) if configuration else None
        if configuration is None or patch is None:
            return None
        if not check_mode:
            with as_named(EXEMPT_PODS).sending():
                stored = kube.patch(path, patch).get("webhooks") or []
            if [each.get("matchConditions") for each in stored] != [
                each.get("matchConditions") for each in patch["webhooks"]
            ]:
                raise NodereadyError(
                    "This API server drops matchConditions; the exemption needs Kubernetes 1.28 or newer."
                )
        return Edit(f"{kind}/{name}", configuration.get("webhooks") or [], patch["webhooks"])

    return retry(attempt, kube.deadline.anew(EDIT_SECONDS), _retry_seconds)


def _retry_seconds(error: Exception) -> float:
    overtaken = isinstance(error, KubeError) and error.status in (404, 409)
    return EDIT_SECONDS if overtaken or isinstance(error, TransientError) else 0.0

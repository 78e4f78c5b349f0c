"""What the parts of an export share: the survey, and the notes on what cannot be stated. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..._aws.arns import principal_key
from ..._aws.cluster_settings import cluster_settings
from ..._core.secret_marks import secrets_in
from ..._core.secrets import scrubbed
from ..._core.tags import OWNED_PREFIXES
from ..._core.text import join_names
from ..._core.values import Json
from .survey import Survey


@dataclass
class Draft:
    """Collects a sentence for each thing that the variables leave as it is."""

    survey: Survey
    # eks_tags, which each part has too and need not repeat.
    shared_tags: Mapping[str, str]
    left_out: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> Json:
        """The control plane's, under the names of their options."""
        return cluster_settings(self.survey.cluster)

    @property
    def is_owned(self) -> bool:
        """Whether the role gives this cluster its defaults."""
        return self.survey.live.owned

    def purpose_of(self, arn: str | None) -> str:
        """Return what this collection has made a role for, or '' for anyone else's and for that of one group."""
        made = (x for x in self.survey.made_roles if arn and principal_key(x.arn) == principal_key(arn))
        return next((x.spec.purpose for x in made if x.spec.purpose != "node" or not x.subject), "")

    def pairs(self, option: str, live: Mapping[str, str] | None, of: str) -> Json:
        """Return the options for tags or labels, without those of AWS and of tools, and without secrets."""
        own = {key: value for key, value in sorted((live or {}).items()) if not key.startswith(OWNED_PREFIXES)}
        if secret := [key for key, value in own.items() if holds_secret({key: value})]:
            self.left_out.append(f"These {option} of {of}, which may hold a secret: {join_names(secret, 50)}.")
        stated = {
            key: value
            for key, value in own.items()
            if key not in secret and (option != "tags" or self.shared_tags.get(key) != value)
        }
        return {option: stated, **({f"purge_{option}": False} if secret else {})} if stated else {}


def holds_secret(value: object) -> bool:
    """Return whether any part of a value would be masked in a task's result."""
    return any(secrets_in(value)) or bool(scrubbed(value) != value)


def besides(values: Mapping[str, object], usual: Mapping[str, object]) -> Json:
    """Return the values that are not the usual ones."""
    return {name: value for name, value in values.items() if name not in usual or usual[name] != value}

"""The credential options that every module takes, and the botocore session that they describe."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from .._core.errors import InputError, require_library
from .._core.secrets import remember
from .._core.traits import KEEP_BLANK
from .._core.values import Json, JsonView, text
from .models import model_loader


def _from_env(*names: str) -> tuple[Any, list[str]]:
    return _first_set, list(names)


def _first_set(*names: str) -> Any:
    """An empty variable counts as unset, so that only the task itself can state a blank."""
    return env_fallback(*(name for name in names if os.environ.get(name, "").strip()))


# As in amazon.aws, a blank unsets what the environment would give.
AWS_OPTIONS: dict[str, Any] = {
    "access_key": {
        "aliases": ["aws_access_key_id", "aws_access_key"],
        "no_log": True,
        "fallback": _from_env("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
        **KEEP_BLANK,
    },
    "secret_key": {
        "aliases": ["aws_secret_access_key", "aws_secret_key"],
        "no_log": True,
        "fallback": _from_env("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
        **KEEP_BLANK,
    },
    "session_token": {
        "aliases": ["aws_session_token"],
        "no_log": True,
        "fallback": _from_env("AWS_SESSION_TOKEN"),
        **KEEP_BLANK,
    },
    "profile": {"aliases": ["aws_profile"], "fallback": _from_env("AWS_PROFILE", "AWS_DEFAULT_PROFILE"), **KEEP_BLANK},
    "region": {
        "aliases": ["aws_region"],
        "fallback": _from_env("AWS_REGION", "AWS_DEFAULT_REGION"),
        "context": {"blank": "refused", "public": True},
    },
    "account": {"context": {"blank": "refused", "public": True}},
    "endpoint_url": {"aliases": ["aws_endpoint_url"], "fallback": _from_env("AWS_URL"), **KEEP_BLANK},
    "aws_ca_bundle": {"type": "path", "fallback": _from_env("AWS_CA_BUNDLE"), **KEEP_BLANK},
    "validate_certs": {"type": "bool", "default": True},
    "aws_config": {"type": "dict"},
    "debug_botocore_endpoint_logs": {
        "type": "bool",
        "default": False,
        "fallback": _from_env("ANSIBLE_DEBUG_BOTOCORE_LOGS"),
    },
}


@dataclass(frozen=True)
class AwsOptions:
    """Says how to reach AWS, and as whom. A value that is None is left to botocore's own search."""

    access_key: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    profile: str | None = None
    region: str | None = None
    endpoint_url: str | None = None
    # False, or the path of a CA bundle.
    verify: bool | str | None = None
    config: Json = field(default_factory=dict)

    @classmethod
    def parse(cls, params: JsonView) -> AwsOptions:
        """Read AWS_OPTIONS. Raise InputError for a blank profile that would fall to whatever credentials are around."""
        if params.get("profile") == "" and not params.get("access_key"):
            raise InputError("profile is blank, and no keys are given. Give it a value, or leave it out.")
        names = ("access_key", "secret_key", "session_token", "profile", "region", "endpoint_url")
        options = cls(
            verify=text(params.get("aws_ca_bundle")) if params.get("validate_certs", True) else False,
            config=params.get("aws_config") or {},
            **{name: text(params.get(name)) for name in names},
        )
        remember(options.secret_key, options.session_token)
        return options

    def new_session(self) -> Any:
        """Return a botocore session. Raise InputError if the options contradict each other."""
        if self.profile and (self.access_key or self.secret_key or self.session_token):
            raise InputError(
                "Both a profile and AWS keys are given (as options or AWS_* variables): "
                "keep one, or set the other to ''."
            )
        if bool(self.access_key) != bool(self.secret_key):
            raise InputError("Only one of access_key and secret_key is given: AWS needs both.")
        session = require_library("botocore.session").Session(profile=self.profile)
        if not self.profile:
            # botocore would read an empty AWS_PROFILE, or one that the task has unset, as a profile's name.
            provider = require_library("botocore.configprovider").ConstantProvider(None)
            session.get_component("config_store").set_config_provider("profile", provider)
        session.register_component("data_loader", model_loader(session.get_config_variable("data_path")))
        if self.access_key:
            session.set_credentials(self.access_key, self.secret_key, self.session_token)
        if self.region:
            session.set_config_variable("region", self.region)
        return session

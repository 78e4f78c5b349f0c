"""The connection to AWS, for any service. Safe to share between threads."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any, TypeVar

from .._core.checks import IS_OPTIONAL
from .._core.context import Context
from .._core.errors import InputError, NodereadyError, require_library
from .._core.secrets import remember
from .._core.text import sentence
from .._core.values import Json, JsonView
from .._core.wait import Deadline, retry
from .._core.writes import require_cleared
from .errors import NO_CREDENTIALS, AwsGarbled, AwsNotFound, AwsUnknown, from_exception
from .options import AwsOptions
from .retries import (
    BUSY_SECONDS,
    CHECK_SECONDS,
    CURRENT,
    OPTIONAL_BUSY_SECONDS,
    UNREACHABLE_SECONDS,
    Retries,
    is_harmless,
    is_read,
    needs_retry,
)
from .token import TokenSigner

T = TypeVar("T")

_CONNECT_SECONDS = 5.0
_READ_SECONDS = 15.0
_WITH_MANAGED = "IncludeManagedResources"
_IAM_PREFIXES = {**dict.fromkeys(("elb", "elbv2"), "elasticloadbalancing"), "service-quotas": "servicequotas"}


class Aws:
    """Makes calls by their names in the AWS API: aws.call("eks", "DescribeCluster", name="ci")."""

    def __init__(self, options: AwsOptions, context: Context) -> None:
        self.options, self.context = options, context
        self._clients: dict[tuple[str, str], Any] = {}
        self._identity: Json = {}
        # In a prediction: the VPCs whose routes or endpoints an earlier step will have changed.
        self.changing_vpcs: set[str] = set()
        self._lock = threading.RLock()
        self._unreachable_seconds, self._busy_seconds = UNREACHABLE_SECONDS, BUSY_SECONDS
        self._botocore_error = require_library("botocore.exceptions").BotoCoreError
        if "retries" in options.config:
            context.warn("aws_config.retries is ignored: nodeready.aws repeats calls itself, within wait_timeout.")
        try:
            self.session = options.new_session()
            self.region: str = self.session.get_config_variable("region")
            if not self.region:
                raise InputError("No AWS region is set: give region, export AWS_REGION, or set one in the profile.")
            if self.session.get_credentials() is None:
                raise NodereadyError(NO_CREDENTIALS)
        except self._botocore_error as error:
            raise InputError(f"The AWS credentials cannot be loaded: {sentence(str(error))}") from error

    def call(self, service: str, operation: str, /, **params: Any) -> Json:
        """Make one call and return the reply. It is repeated through passing faults, where that is safe."""
        return self._request(service, operation, lambda client, method: [getattr(client, method)(**params)])[0]

    def find(self, service: str, operation: str, key: str, /, **params: Any) -> Json | None:
        """Return the `key` member of a reply, or None if the thing does not exist."""
        try:
            found: Json = self.call(service, operation, **params)[key]
        except AwsNotFound:
            return None
        return found

    def items(self, service: str, operation: str, key: str, /, **params: Any) -> list[Any]:
        """Return the `key` lists of all pages as one, with what EC2 hides as it is Auto Mode's, ECS's or Lambda's."""

        def pages(client: Any, method: str) -> list[Json]:
            members = getattr(client.meta.service_model.operation_model(operation).input_shape, "members", ())
            hidden = {_WITH_MANAGED: True} if _WITH_MANAGED in members else {}
            return list(client.get_paginator(method).paginate(**params, **hidden))

        return [item for page in self._request(service, operation, pages) for item in page.get(key) or ()]

    def _request(self, service: str, operation: str, send: Callable[[Any, str], list[Json]]) -> list[Json]:
        """Return the replies that `send` gets, without their metadata. Raise botocore's errors as this collection's."""
        client, deadline = self.client(service), self.context.deadline
        action = f"{_IAM_PREFIXES.get(service, service)}:{operation}"
        if operation not in client.meta.service_model.operation_names:
            raise AwsUnknown(action)
        if not is_harmless(operation):
            require_cleared(action)
        self.context.reporter.actions.add(action)
        most = CHECK_SECONDS if IS_OPTIONAL.get() else inf
        busy_seconds = min(self._busy_seconds, most)
        retries = Retries(action, deadline, deadline.clock.now(), min(self._unreachable_seconds, most), busy_seconds)
        CURRENT.set(retries)

        def attempt() -> list[Json]:
            deadline.interrupts.check()
            try:
                # Those of a role are fetched on first use, and renewed later.
                credentials = self.session.get_credentials()
                remember(credentials.secret_key, credentials.token)
                replies = send(client, require_library("botocore").xform_name(operation))
            except Exception as error:
                raise retries.failure(error) from None
            for reply in replies:
                reply.pop("ResponseMetadata", None)
            if is_read(operation) and not all(replies):
                raise AwsGarbled(action)
            return replies

        # botocore's retry hook never sees a reply that has a good status and a broken body.
        return retry(
            attempt, deadline, lambda error: busy_seconds if isinstance(error, AwsGarbled) and is_read(operation) else 0
        )

    def impatient(self) -> Aws:
        """Return the same connection, for calls that are not worth repeating when no answer comes."""
        other = copy.copy(self)
        other._unreachable_seconds = 0.0
        return other

    def optional(self, seconds: float = OPTIONAL_BUSY_SECONDS) -> Aws:
        """Return the same connection, for calls that are soon given up when they are throttled or meet a fault."""
        other = copy.copy(self)
        other._busy_seconds = seconds
        return other

    def in_region(self, region: str, deadline: Deadline) -> Aws:
        """Return an impatient connection to another region, with the same credentials."""
        other = self.impatient()
        other.region, other.context = region, replace(self.context, deadline=deadline)
        return other

    def client(self, service: str) -> Any:
        """Return the service's botocore client, which is made on first use."""
        with self._lock:
            if (service, self.region) not in self._clients:
                client = self._clients[service, self.region] = self._new_client(service, self.options.endpoint_url)
                client.meta.events.register("needs-retry", needs_retry)
            return self._clients[service, self.region]

    def token_signer(self, cluster: JsonView) -> TokenSigner:
        """Return what signs the cluster's bearer tokens."""
        # EKS only takes a URL on a real STS host, so a configured endpoint must not get into it.
        sts = self._new_client("sts", None, ignore_configured_endpoint_urls=True, signature_version="v4")
        return TokenSigner(sts, cluster)

    def _new_client(self, service: str, endpoint_url: str | None, **config: Any) -> Any:
        settings = {
            "connect_timeout": self.context.deadline.request_timeout(_CONNECT_SECONDS),
            "read_timeout": self.context.deadline.request_timeout(_READ_SECONDS),
            "max_pool_connections": 32,
            "user_agent_extra": "nodeready.aws",
            "region_name": self.region,
            **self.options.config,
            **config,
            # After aws_config, since botocore's own retries would resend a write that has no idempotency token.
            "retries": {"mode": "standard", "total_max_attempts": 1},
        }
        try:
            options = require_library("botocore.config").Config(**settings)
            with self._lock:
                return self.session.create_client(
                    service, endpoint_url=endpoint_url, verify=self.options.verify, config=options
                )
        except (TypeError, ValueError, self._botocore_error) as error:
            raise InputError(f"region, endpoint_url or aws_config is not valid: {sentence(str(error))}") from error

    @property
    def partition(self) -> str:
        """The region's partition, such as aws-cn."""
        return str(self.client("eks").meta.partition)

    def access_key(self) -> str:
        """Return the id of the key that signs the calls. That of a role is fetched first."""
        try:
            return str(self.session.get_credentials().access_key)
        except Exception as error:
            raise from_exception(error, "sts:AssumeRole") from None

    def identity(self) -> Json:
        """Return the caller's Arn, Account and UserId. This call needs no permission."""
        if not self._identity:
            self._identity.update(self.call("sts", "GetCallerIdentity"))
        return self._identity

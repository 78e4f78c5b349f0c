"""Callers, their signatures and their IAM policies."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import quote


@dataclass
class Principal:
    arn: str  # As GetCallerIdentity gives it.
    access_key: str
    secret_key: str
    session_token: str | None = None
    role_arn: str | None = None
    policies: list | None = None  # None allows everything.
    internal: bool = False  # The sandbox's own calls are neither recorded nor disturbed.
    env: dict = field(default_factory=dict)

    @property
    def iam_arn(self):
        return self.role_arn or self.arn

    @property
    def credentials(self):
        """The keys, under the names that both boto3 and Ansible's AWS modules take."""
        keys = {"aws_access_key_id": self.access_key, "aws_secret_access_key": self.secret_key}
        return {**keys, "aws_session_token": self.session_token} if self.session_token else keys

    def may(self, action):
        return self.policies is None or allows(self.policies, action)


def new_principal(arn, **fields):
    return Principal(arn, f"SANDBOX{secrets.token_hex(6).upper()}", f"dummy-{secrets.token_hex(16)}", **fields)


def as_list(value):
    return value if isinstance(value, list) else [value]


def policy_document(policy):
    """A policy document from itself, its JSON, or a list of actions to allow."""
    if isinstance(policy, list | tuple):
        return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": list(policy), "Resource": "*"}]}
    return json.loads(policy) if isinstance(policy, str) else policy


def _covers(statement, action):
    patterns = as_list(statement.get("Action") or statement.get("NotAction") or [])
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns) != ("NotAction" in statement)


def allows(documents, action):
    """IAM's evaluation at the level of actions: resources and conditions are not read."""
    statements = [statement for document in documents for statement in as_list(document["Statement"])]
    return {statement["Effect"] for statement in statements if _covers(statement, action)} == {"Allow"}


def trusts(document, service):
    def names_service(statement):
        principal = statement.get("Principal", {})
        services = as_list(principal.get("Service", [])) if isinstance(principal, dict) else []
        return service in services or f"{service}.cn" in services

    return allows([{"Statement": list(filter(names_service, as_list(document["Statement"])))}], "sts:AssumeRole")


def signature(secret_key, scope, timestamp, method, path, query, headers, body):
    """Signature Version 4 of a request; `query` and `headers` are the signed pairs."""
    encoded = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in query)
    canonical = [
        method,
        quote(path),
        "&".join(f"{name}={value}" for name, value in encoded),
        "".join(f"{name}:{' '.join(value.split())}\n" for name, value in headers),
        ";".join(name for name, _ in headers),
        hashlib.sha256(body).hexdigest(),
    ]
    key = f"AWS4{secret_key}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    request_hash = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    return hmac.digest(key, f"AWS4-HMAC-SHA256\n{timestamp}\n{scope}\n{request_hash}".encode(), "sha256").hex()

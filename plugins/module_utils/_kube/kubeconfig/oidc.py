"""The auth-provider oidc: its id-token, which is renewed with the refresh-token once it has expired."""

from __future__ import annotations

import base64
import json
import os
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode, urlsplit

from ..._core.errors import ServiceError
from ..._core.files import locked, replace_file
from ..._core.secrets import remember
from ..._core.values import Json
from ..._core.wait import Deadline
from ..._core.yaml_reader import YamlError
from ..transport import Endpoint, Transport, basic_login
from .entry import CredentialsError, Entry, read_bounded
from .parser import parse_kubeconfig

_MARGIN_SECONDS = 10
_REQUEST_SECONDS = 15.0


class OidcLogin:
    """Holds one user's tokens."""

    def __init__(self, user: Entry) -> None:
        self._file, self._name = user.file, user.name
        self._settings: Json = {key: value or "" for key, value in user.content["auth-provider"]["config"].items()}

    def token(self, deadline: Deadline) -> str:
        """Return an id-token that has not expired. Raise CredentialsError."""
        if self._has_expired:
            file = Path(os.path.realpath(self._file))
            # A refresh-token may be good for one use, so tasks side by side take turns.
            with locked(file.parent, deadline) if self._file else nullcontext():
                self._settings |= self._stored_settings(file) if self._file else {}
                if self._has_expired:
                    self._refresh(file, deadline)
        return str(self._settings["id-token"])

    @property
    def _has_expired(self) -> bool:
        token = self._settings.get("id-token")
        return not token or _expiry(token) < time.time() + _MARGIN_SECONDS

    def _stored_settings(self, file: Path) -> Json:
        """Return this user's tokens as the file has them now, which another task may have renewed."""
        with suppress(OSError, YamlError, KeyError, TypeError):
            for each in parse_kubeconfig(read_bounded(file))["users"]:
                if each["name"] == self._name:
                    stored = each["user"]["auth-provider"]["config"]
                    return {key: stored[key] for key in ("id-token", "refresh-token") if stored.get(key)}
        return {}

    def _refresh(self, file: Path, deadline: Deadline) -> None:
        settings = self._settings
        if not (spent := settings.get("refresh-token")):
            raise CredentialsError("its auth-provider has no id-token that is still valid, and no refresh-token")
        discovery = f"{settings['idp-issuer-url'].removesuffix('/')}/.well-known/openid-configuration"
        url = str(self._ask(discovery, deadline).get("token_endpoint"))
        grant = {"grant_type": "refresh_token", "refresh_token": spent}
        client = {"client_id": settings["client-id"], "client_secret": settings.get("client-secret", "")}
        # A provider takes the client's login in the header or in the form, and Go tries them in this order.
        answer = self._ask(url, deadline, grant, basic_login(*map(quote_plus, client.values())))
        answer = answer or self._ask(url, deadline, {**grant, **{key: each for key, each in client.items() if each}})
        remember(answer.get("id_token"), answer.get("refresh_token"))
        if not isinstance(answer.get("id_token"), str):
            raise CredentialsError("its id-token has expired, and the OIDC provider did not renew it. Log in again")
        settings.update({"id-token": answer["id_token"], "refresh-token": str(answer.get("refresh_token") or spent)})
        if settings["refresh-token"] != spent and not self._store(file, spent, settings["refresh-token"]):
            raise CredentialsError(
                "the OIDC provider replaced the refresh-token, and the new one cannot be stored for helm. "
                "Log in again, and give the kubeconfig as a file that can be written"
            )

    def _ask(self, url: str, deadline: Deadline, form: Json | None = None, login: str | None = None) -> Json:
        """Return the provider's answer, or {} if it refuses."""
        authority = Entry(self._settings, self._file).data("idp-certificate-authority").decode(errors="replace")
        headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        try:
            if urlsplit(url).scheme not in ("http", "https"):
                raise ValueError
            status, chunks = Transport(Endpoint(url, lambda renew: login, ca_pem=authority)).send(
                "POST" if form else "GET",
                "",
                headers,
                urlencode(form).encode() if form else None,
                deadline.request_timeout(_REQUEST_SECONDS),
            )
            answer: Any = json.loads(b"".join(chunks)) if status == 200 else {}
        except (ServiceError, ValueError):
            raise CredentialsError("its id-token has expired, and the OIDC provider gives no usable answer") from None
        return answer if isinstance(answer, dict) else {}

    def _store(self, file: Path, spent: str, fresh: str) -> bool:
        """Put a new refresh-token in place of the old one, as client-go does, since helm could not use that again."""
        with suppress(OSError):
            if self._file and spent.encode() in (content := file.read_bytes()):
                replace_file(file, content.replace(spent.encode(), fresh.encode()))
                return True
        return False


def _expiry(token: str) -> float:
    try:
        _header, claims, _signature = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0))
    except (ValueError, TypeError, AttributeError):
        raise CredentialsError("the id-token of its auth-provider is not a JWT") from None

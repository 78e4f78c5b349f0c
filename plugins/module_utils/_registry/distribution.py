"""Asks a registry for an image through the OCI distribution API. Safe to share between threads."""

from __future__ import annotations

import json
import re
import urllib.request
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

from .._core.errors import require_library
from .._core.hosts import is_loopback
from .._core.secrets import remember
from .._core.values import Json
from .answers import MEDIA_TYPES, ImageAnswer, NoAnswer, Verdict, of_manifest
from .images import DOCKER_HUB, Image

_REQUEST_SECONDS = 3.0
_MOST_BYTES = 4 * 2**20
_MOST_REDIRECTS = 3
_MALFORMED = (AttributeError, KeyError, RecursionError, TypeError, ValueError)


class _Reply(NamedTuple):
    status: int
    headers: Any
    body: bytes
    # Where the redirects have led.
    url: str


class Registries:
    """Holds the connections to registries, their token services and their stores of blobs."""

    def __init__(self) -> None:
        self._urllib3 = require_library("urllib3")
        self._pools: dict[str, Any] = {}

    def ask(self, image: Image, logins: Sequence[tuple[str, str]]) -> ImageAnswer:
        """Return the best answer that any of the logins gets. Without one, ask as nobody."""
        try:
            answers: list[ImageAnswer] = []
            tried: Sequence[tuple[str, str] | None] = logins or (None,)
            for login in tried:
                answers.append(self._ask(image, login))
                if answers[-1].verdict is Verdict.FOUND:
                    break
            return min(answers, key=lambda answer: answer.verdict.value)
        except NoAnswer as error:
            return ImageAnswer(Verdict.UNKNOWN, str(error))
        except _MALFORMED:
            return ImageAnswer(Verdict.UNKNOWN, "its answer was not understood")

    def document(self, url: str, headers: dict[str, str] | None = None) -> Json:
        """Return an image's config, or a manifest of its index. Raise NoAnswer if it cannot be read."""
        reply = self._get(url, headers or {})
        if reply.status != 200:
            raise NoAnswer(f"the image is there, but its platform could not be read ({reply.status})")
        return dict(json.loads(reply.body))

    def _ask(self, image: Image, login: tuple[str, str] | None) -> ImageAnswer:
        url = f"{self._origin(image.registry)}/v2/{image.repository}/manifests/{image.digest or image.tag}"
        headers = {"Accept": ", ".join(MEDIA_TYPES)}
        reply = self._get(url, headers)
        # As containerd does, answer the challenge of each host. The login is only for the image's own.
        for own_login in (login, None):
            is_own_host = urlsplit(reply.url)[:2] == urlsplit(url)[:2]
            if reply.status != 401 or (is_own_host and "Authorization" in headers):
                break
            challenge, url = reply.headers.get("WWW-Authenticate", ""), reply.url
            if not (authorization := self._authorize(image, url, challenge, own_login if is_own_host else None)):
                break
            login, headers["Authorization"] = login if is_own_host else None, authorization
            reply = self._get(url, headers)
        # A proxy or a firewall on this machine's way out answers the same, but not in the registry's words.
        if reply.status == 401 or (reply.status == 403 and _is_registry_error(reply.body)):
            return ImageAnswer(Verdict.DENIED, "the pull secret does not open it" if login else "it is not public")
        if reply.status == 404 and _is_registry_error(reply.body):
            return ImageAnswer(Verdict.MISSING, f"it has no such {'digest' if image.digest else 'tag'} or repository")
        if reply.status != 200:
            raise NoAnswer("it limits the rate of requests" if reply.status == 429 else f"it answered {reply.status}")

        def read(part: str, digest: str) -> Json:
            return self.document(f"{url.rpartition('/manifests/')[0]}/{part}/{quote(digest, safe=':')}", headers)

        return of_manifest(json.loads(reply.body), partial(read, "manifests"), partial(read, "blobs"))

    def _origin(self, registry: str) -> str:
        if is_loopback(registry):
            try:
                self._get(f"https://{registry}/v2/", {})
            except NoAnswer as error:
                if "certificate" not in str(error):
                    return f"http://{registry}"
        return f"https://{'registry-1.docker.io' if registry == DOCKER_HUB else registry}"

    def _authorize(self, image: Image, asked: str, challenge: str, login: tuple[str, str] | None) -> str:
        """Return the Authorization header for the challenge to the URL `asked`, or '' if the login is refused."""
        basic = (
            self._urllib3.make_headers(basic_auth=":".join(login).encode().decode("latin-1"))["authorization"]
            if login
            else ""
        )
        if not challenge.lower().startswith("bearer "):
            return str(basic)
        fields = {key.lower(): value for key, value in re.findall(r'(\w+)="([^"]*)"', challenge)}
        realm = urlsplit(fields["realm"])
        if realm.scheme != "https" and not is_loopback(image.registry):
            raise NoAnswer("its token service does not use TLS")
        repository = urlsplit(asked).path.removeprefix("/v2/").rpartition("/manifests/")[0]
        query = urlencode({"service": fields.get("service", ""), "scope": f"repository:{repository}:pull"})
        url = f"{fields['realm']}{'&' if realm.query else '?'}{query}"
        status, _headers, body, _url = self._get(url, {"Authorization": basic} if basic else {})
        if status == 401 or (status == 403 and _is_registry_error(body)):
            return ""
        if status != 200:
            raise NoAnswer(
                "it limits the rate of requests" if status == 429 else f"its token service answered {status}"
            )
        reply: Json = json.loads(body)
        remember(token := reply.get("token") or reply["access_token"])
        return f"Bearer {token}"

    def _get(self, url: str, headers: dict[str, str]) -> _Reply:
        """Return the last reply. Credentials do not follow a redirect to another origin."""
        for _redirect in range(_MOST_REDIRECTS + 1):
            parts = urlsplit(url)
            if parts.scheme != "https" and not is_loopback(parts.netloc):
                raise NoAnswer("it points at an address without TLS")
            options = {"timeout": _REQUEST_SECONDS, "retries": False, "redirect": False, "preload_content": False}
            try:
                response = self._pool(url).request(
                    "GET", url, headers={"User-Agent": "nodeready.aws", **headers}, **options
                )
                body = response.read(_MOST_BYTES)
                response.release_conn()
            except (self._urllib3.exceptions.HTTPError, OSError) as error:
                untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
                raise NoAnswer(
                    "its certificate is not trusted here" if untrusted else "it cannot be reached from here"
                ) from None
            if not (location := response.get_redirect_location()):
                return _Reply(response.status, response.headers, body, url)
            url = urljoin(url, location)
            if urlsplit(url)[:2] != parts[:2]:
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
        raise NoAnswer("it redirects too often")

    def _pool(self, url: str) -> Any:
        parts = urlsplit(url)
        direct = is_loopback(parts.netloc) or urllib.request.proxy_bypass(parts.netloc)
        proxy = "" if direct else urllib.request.getproxies_environment().get("https", "")
        if proxy not in self._pools:
            address = self._urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
            login = self._urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
            self._pools[proxy] = (
                self._urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login, maxsize=8)
                if proxy
                else self._urllib3.PoolManager(maxsize=8)
            )
        return self._pools[proxy]


def _is_registry_error(body: bytes) -> bool:
    return body.lstrip().startswith(b"{") and b'"errors"' in body

"""HTTP to one API server: TLS, proxies and credentials."""

from __future__ import annotations

import base64
import re
import ssl
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote, urlsplit

from .._core.errors import InputError, require_library
from .._core.secrets import remember
from .._core.text import sentence
from .errors import KubeUnreachable, KubeUntrusted

_CONNECT_SECONDS = 4.0
_CONNECTIONS = 32
_CHUNK_BYTES = 1 << 20
CERTIFICATE = re.compile(r"^-----BEGIN CERTIFICATE-----[\s\w+/=]*-----END CERTIFICATE-----", re.MULTILINE | re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    """Says where an API server is, how to trust it, and how to log in."""

    server: str
    # The Authorization header's value. The argument is true after a 401, when a cached one must be replaced.
    authorization: Callable[[bool], str | None] = field(repr=False)
    ca_pem: str | None = None
    # The client certificate and its key.
    client_pem: bytes | None = field(default=None, repr=False)
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    # Sent with every request. A name may come several times.
    headers: tuple[tuple[str, str], ...] = ()


def basic_login(username: str, password: str) -> str:
    """Return the Authorization header's value for a name and password."""
    return "Basic " + base64.b64encode(f"{username}:{password}".encode(errors="replace")).decode()


class Transport:
    """Sends requests over a pool of connections, through a proxy if one applies. Safe to share between threads."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._urllib3 = require_library("urllib3")
        self._pool = self._new_pool()

    def send(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None, timeout: float
    ) -> tuple[int, Iterator[bytes]]:
        """Return the status, whatever it is, and the body as it arrives. After a 401, renew and try once more."""
        limits = self._urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout)
        options = {"body": body, "timeout": limits, "retries": False, "redirect": False, "preload_content": False}
        for renew in (False, True):
            authorization = self.endpoint.authorization(renew)
            remember(authorization and authorization.partition(" ")[2])
            credentials = {"Authorization": authorization} if authorization else {}
            fields = self._urllib3.response.HTTPHeaderDict([*self.endpoint.headers, *(headers | credentials).items()])
            with self._translating():
                # With no fields to encode, this sends the URL, the headers and the body as they are.
                response = self._pool.request_encode_url(method, self.endpoint.server + path, headers=fields, **options)
            if response.status != 401 or renew:
                break
            response.drain_conn()
        return response.status, self._chunks(response)

    def _chunks(self, response: Any) -> Iterator[bytes]:
        with self._translating():
            while chunk := response.read(_CHUNK_BYTES):
                yield chunk
        response.release_conn()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Raise urllib3's errors as KubeUntrusted or KubeUnreachable."""
        server, exceptions = self.endpoint.server, self._urllib3.exceptions
        try:
            yield
        except (exceptions.HTTPError, OSError) as error:
            reason = str(error).rpartition(">: ")[2].rpartition("): ")[2]
            if "CERTIFICATE_VERIFY_FAILED" in reason or "doesn't match" in reason:
                raise KubeUntrusted(f"The certificate of {server} is not trusted: {sentence(reason)}") from error
            refused = isinstance(error, exceptions.NewConnectionError)
            if isinstance(error, exceptions.TimeoutError) and not refused:
                raise KubeUnreachable(f"The Kubernetes API at {server} does not answer.", timed_out=True) from error
            raise KubeUnreachable(f"The Kubernetes API at {server} cannot be reached: {sentence(reason)}") from error

    def _new_pool(self) -> Any:
        """Return the pool with its TLS settings and proxy. Raise InputError if either cannot be used."""
        endpoint = self.endpoint
        options: dict[str, Any] = {"maxsize": _CONNECTIONS}
        if endpoint.server.startswith("https:"):
            options["ssl_context"] = _tls_context(endpoint)
            if self._urllib3.__version__.startswith("1."):
                # It gives the TLS library no name for an IP address, and matches names itself once this is off.
                options["ssl_context"].check_hostname = False
            options["cert_reqs"] = "CERT_REQUIRED" if endpoint.verify else "CERT_NONE"
            if endpoint.server_name:
                options["server_hostname"] = endpoint.server_name
        proxy = endpoint.proxy or proxy_from_environment(endpoint.server)
        if not proxy:
            return self._urllib3.PoolManager(**options)
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        address = parts.netloc.rpartition("@")[2]
        username, password = unquote(parts.username or ""), unquote(parts.password or "")
        remember(parts.password, password)
        if parts.scheme in ("socks5", "socks5h"):
            require_library("socks", "PySocks")
            # With either scheme, Go leaves it to the proxy to resolve the server's name.
            manager = require_library("urllib3.contrib.socks").SOCKSProxyManager
            return manager(f"socks5h://{address}", username or None, password or None, **options)
        if parts.scheme not in ("http", "https"):
            raise InputError(f"The proxy for {endpoint.server} uses {parts.scheme}, not http, https or socks5.")
        if username:
            options["proxy_headers"] = {"Proxy-Authorization": basic_login(username, password)}
        return self._urllib3.ProxyManager(f"{parts.scheme}://{address}", **options)


def proxy_from_environment(url: str) -> str | None:
    """Return the URL's proxy, or None if NO_PROXY covers its host: by name or, as for helm, by address range."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies_environment()
    if urllib.request.proxy_bypass(parts.netloc):
        return None
    if any(_in_range(parts.hostname or "", entry.strip()) for entry in proxies.get("no", "").split(",")):
        return None
    return proxies.get(parts.scheme)


def _in_range(host: str, network: str) -> bool:
    try:
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    """Return the TLS settings with the certificates loaded. Raise InputError if they cannot be."""
    # Not create_default_context: from Python 3.13 it refuses the CA certificates of older clusters.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not endpoint.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif endpoint.ca_pem:
            if not (certificates := CERTIFICATE.findall(endpoint.ca_pem)):
                raise ValueError("the certificate authority holds no PEM certificate")
            context.load_verify_locations(cadata="\n".join(certificates))
        else:
            context.load_default_certs()
        if endpoint.client_pem:
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(endpoint.client_pem)
                # Without a password, OpenSSL would ask on the terminal for that of an encrypted key.
                context.load_cert_chain(file.name, password="")
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"The certificates for {endpoint.server} cannot be loaded: {sentence(str(error))}") from error
    return context

"""Servers and ports on 127.0.0.1."""

import contextlib
import json
import os
import selectors
import socket
import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler

HOST = "127.0.0.1"
_AMBIENT_PREFIXES = ("AWS_", "K8S_AUTH_", "HELM_", "KUBERNETES_", "ETCD_", "EC2_")
_AMBIENT_NAMES = {"KUBECONFIG", "BOTO_CONFIG", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}


def is_ambient(variable):
    """Whether an environment variable could point a client at a real account, cluster or proxy."""
    return variable.upper() in _AMBIENT_NAMES or variable.startswith(_AMBIENT_PREFIXES)


def clean_environment():
    return {name: value for name, value in os.environ.items() if not is_ambient(name)}


@contextlib.contextmanager
def ambient_hidden():
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if is_ambient(name)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def dead_port(silent):
    """A socket whose port refuses connections or, if `silent`, takes them and never answers."""
    holder = socket.socket()
    holder.bind((HOST, 0))
    if silent:
        holder.listen(socket.SOMAXCONN)
    return holder


def hang_up(connection):
    with contextlib.suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def ignore_until_closed(connection):
    with contextlib.suppress(OSError):
        while connection.recv(65536):
            pass


def relay(one, other):
    """Copy bytes both ways until either side closes."""
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, other)
        selector.register(other, selectors.EVENT_READ, one)
        while True:
            for key, _ in selector.select():
                data = key.fileobj.recv(65536)
                if not data:
                    return
                key.data.sendall(data)


class Server(socketserver.ThreadingTCPServer):
    """Serves from construction until `close()`, which also ends open connections. A path means a Unix socket."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler, owner, path=None, tls=None):
        self.owner = owner
        self._tls = tls
        self._connections = set()
        self._closed = False
        self.address_family = socket.AF_UNIX if path else socket.AF_INET
        super().__init__(str(path) if path else (HOST, 0), handler)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://{HOST}:{self.server_address[1]}"

    def _accept(self):
        while not self._closed:
            self.handle_request()

    def finish_request(self, request, client_address):
        if self.address_family == socket.AF_INET:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            request = self._tls.wrap_socket(request, server_side=True)
        self._connections.add(request)
        try:
            super().finish_request(request, client_address)
        finally:
            self._connections.discard(request)
            request.close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # Clients hang up all the time.
            super().handle_error(request, client_address)

    def drop_connections(self):
        for connection in list(self._connections):
            hang_up(connection)

    def close(self):
        self._closed = True
        with socket.socket(self.address_family) as waker, contextlib.suppress(OSError):
            waker.connect(self.server_address)
        self._thread.join(5)
        self.server_close()
        self.drop_connections()


class Handler(BaseHTTPRequestHandler):
    """Reads the body of any request and passes it to `serve`."""

    protocol_version = "HTTP/1.1"

    def serve(self, body):
        raise NotImplementedError

    def _dispatch(self):
        self.serve(self._read_body())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _dispatch

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length") or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, status, body, headers=None):
        """Send bytes, or anything else as JSON."""
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def stay_silent(self):
        self.close_connection = True
        ignore_until_closed(self.connection)

    def log_message(self, *_):
        pass

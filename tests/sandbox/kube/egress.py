"""The proxy through which the API server makes every outgoing call, so that none leaves loopback."""

import socket
import socketserver

from ..loopback import HOST, Server, ignore_until_closed, relay


class Tunnel:
    """One CONNECT request, waiting for an answer."""

    def __init__(self, connection, address):
        self.connection = connection
        self.address = address
        self.host, _, port = address.rpartition(":")
        self.port = int(port)

    def accept(self):
        self.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")

    def fail(self, reason):
        """The API server quotes `reason` in its own error."""
        self.connection.sendall(f"HTTP/1.1 503 {reason}\r\nContent-Length: 0\r\n\r\n".encode())

    def refuse(self):
        if self.host.replace(".", "").isdigit():
            self.fail(f"dial tcp {self.address}: connect: connection refused")
        else:
            self.fail(f"dial tcp: lookup {self.host}: no such host")

    def drop(self):
        self.accept()  # The API server would never give up on an unanswered CONNECT.
        ignore_until_closed(self.connection)

    def forward_on_loopback(self, port=None):
        try:
            upstream = socket.create_connection((HOST, port or self.port))
        except OSError:
            self.refuse()
            return
        with upstream:
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.accept()
            relay(self.connection, upstream)


class _Connect(socketserver.StreamRequestHandler):
    def handle(self):
        request_line = self.rfile.readline().decode()
        if not request_line.startswith("CONNECT "):
            return
        while self.rfile.readline().strip():
            pass
        tunnel = Tunnel(self.connection, request_line.split()[1])
        if tunnel.host in (HOST, "localhost"):
            tunnel.forward_on_loopback()
        else:
            self.server.owner.route(tunnel)


class EgressProxy:
    """`route` is called with each Tunnel to an address off loopback."""

    def __init__(self, directory):
        self.route = Tunnel.refuse
        self._server = Server(_Connect, self, path=directory / "egress")
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(directory / "egress")}}}
        self.configuration = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": name, "connection": connection} for name in ("cluster", "controlplane")],
        }

    def close(self):
        self._server.close()

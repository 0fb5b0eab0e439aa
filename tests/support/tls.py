"""Certificates for servers on loopback."""

import ssl
from pathlib import Path

from support.machine import sh, tool
from support.server import Server


def make_certificate(folder, name, hosts="IP:127.0.0.1"):
    """A self-signed certificate for `hosts`, which is its own CA; and its key."""
    certificate, key = Path(folder) / f"{name}.pem", Path(folder) / f"{name}.key"
    sh(
        *(tool("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-addext", f"subjectAltName={hosts}", "-out", certificate, "-keyout", key),
    )
    return certificate, key


def use_tls(server: Server, certificate, key, client_ca=None):
    """Turns a Server that has not been asked anything yet into an HTTPS one."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(client_ca)
    accept = server.get_request

    def accept_securely():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_securely
    server.url = server.url.replace("http:", "https:")
    return server

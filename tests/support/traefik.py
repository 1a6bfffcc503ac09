"""The real Traefik on loopback, with its routes in a file."""

import ssl
import subprocess
from contextlib import contextmanager, suppress

import yaml

from stackctl.toolchain.cache import ensure
from tests.support.sandbox import wait_for
from tests.support.tools import TRAEFIK


def accepting_any_certificate():
    """Returns a client's TLS settings, since Traefik makes up a certificate for itself."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


@contextmanager
def running_traefik(folder, entry_point, port, http, is_routed):
    """Runs Traefik with this `http` section, and waits until `is_routed()` is true."""
    routes = folder / f"routes-{port}.yaml"
    routes.write_text(yaml.safe_dump({"http": http}))
    command = [
        ensure(TRAEFIK) / "traefik",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        f"--entryPoints.{entry_point}.address=127.0.0.1:{port}",
        f"--providers.file.filename={routes}",
    ]

    def is_ready():
        with suppress(OSError):
            return is_routed()

    with subprocess.Popen(command, env={}) as traefik:
        try:
            wait_for(is_ready)
            yield
        finally:
            traefik.kill()

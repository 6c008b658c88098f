"""Starts an implementation as a server on loopback."""

import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from .context import Context
from .model import Implementation
from .processes import ChildProcess

HOST = "127.0.0.1"

# The buffer is larger than haproxy's default so that, like the others, it reads 16 KiB in one call.
HAPROXY_CONFIG = """\
global
    nbthread 1
    maxconn 1000
    tune.bufsize 65536
listen proxy
    mode tcp
    timeout connect 10s
    timeout client 60s
    timeout server 60s
    bind fd@{listener}
    server upstream {upstream}
"""


@dataclass(frozen=True)
class Server:
    process: ChildProcess
    port: int

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"


def start_server(
    context: Context,
    implementation: Implementation,
    cpu: int | None,
    tls: bool = False,
    upstream: Server | None = None,
) -> AbstractContextManager[Server]:
    """The server accepts connections on entry to the block, and is killed on exit."""
    if implementation.program == "redis-server":
        return _start_redis(context, cpu)
    if implementation.program == "haproxy":
        assert upstream
        return _start_haproxy(context, cpu, upstream)
    flags = implementation.flags.split()
    if tls:
        flags += context.certificate_flags
    if upstream:
        flags += ["--upstream", upstream.address]
    return _start_listening_server(context, implementation.program, flags, cpu)


@contextmanager
def _start_listening_server(
    context: Context, program: str, flags: list[str], cpu: int | None
) -> Iterator[Server]:
    with context.start(program, [*flags, "--port", "0"], cpu) as process:
        line = process.wait_for_line("listening on ")
        yield Server(process, int(line.rpartition(":")[2]))


@contextmanager
def _start_haproxy(context: Context, cpu: int | None, upstream: Server) -> Iterator[Server]:
    with socket.create_server((HOST, 0), backlog=socket.SOMAXCONN) as listener:
        config = context.directory / "haproxy.cfg"
        fd = listener.fileno()
        config.write_text(HAPROXY_CONFIG.format(listener=fd, upstream=upstream.address))
        with context.start("haproxy", ["-db", "-f", str(config)], cpu, pass_fds=[fd]) as process:
            yield Server(process, listener.getsockname()[1])


@contextmanager
def _start_redis(context: Context, cpu: int | None) -> Iterator[Server]:
    # Redis cannot bind port 0. It exits during startup if another program binds this port first.
    with socket.create_server((HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
    flags = ["--bind", HOST, "--port", str(port), "--save", "", "--dir", str(context.directory)]
    with context.start("redis-server", flags, cpu) as process:
        process.wait_for_line("Ready to accept connections")
        yield Server(process, port)

"""An sshd of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

SSHD = Path("/usr/sbin/sshd")


def put_ssh_on_path(folder, monkeypatch, body):
    program = folder / "ssh"
    program.write_text(f"#!/bin/sh\n{body}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture(scope="module")
def ssh_server(tmp_path_factory):
    """The ssh configuration under which the host `lab` is this machine."""
    if not SSHD.exists():
        pytest.skip("no sshd")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    folder = tmp_path_factory.mktemp("ssh")
    for key in ["host", "user"]:
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
    )
    (folder / "client").write_text(
        f"Host lab\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {folder}/known\nBatchMode yes\n"
    )
    log = folder / "log"
    log.touch()
    with subprocess.Popen([SSHD, "-D", "-f", folder / "server", "-E", log]) as daemon:
        while "listening" not in log.read_text():
            assert daemon.poll() is None, log.read_text()
            time.sleep(0.02)
        yield folder / "client"
        daemon.terminate()


@pytest.fixture
def lab(ssh_server, tmp_path, monkeypatch):
    put_ssh_on_path(tmp_path, monkeypatch, f'exec {shutil.which("ssh")} -F {ssh_server} "$@"')
    return "ssh://lab/cpu"

"""--device ssh://, against an sshd of the test's own on loopback, and against stand-ins for ssh."""

import os
import shutil
import signal
import struct
from pathlib import Path

import pytest
from harness import heddle
from repl.driving import KERNELS, Terminal, children, error_of, lines, wait_until_gone
from ssh_host import put_ssh_on_path

EMPTY = "func.func @main() { return }"


def test_arrays_go_there_and_follow_a_change_of_device(lab):
    text = f""":load {KERNELS}
        x = ones(3000000xf32)
        x[-1] = 5
        scale<<<1, 4>>>(x, 2.0)
        scale<<<1, 2>>>(x, 3.0)
        :device cpu
        scale<<<1, 1>>>(x, 0.5)
        :device {lab}
        scale<<<1, 5>>>(x, 10.0)
        x[0:6]
        x[-1]
        sum(x[0:3])"""
    assert lines(text, device=lab) == [
        "device cpu, target sm_90a",
        "device ssh://lab/cpu, target sm_90a",
        "[30., 60., 20., 20., 10.,  1.] : 6xf32",
        "5.0",
        "110.0",
        "3",
    ]


@pytest.mark.parametrize(
    "settings",
    [
        "RemoteCommand tmux attach\nRequestTTY force",
        "SessionType none\nStdinNull yes\nForkAfterAuthentication yes",
        "PermitLocalCommand yes\nLocalCommand printf noise",
        "ExitOnForwardFailure yes\nLocalForward {folder}/missing/here {folder}/there",
        "IgnoreUnknown UseKeychain\nUseKeychain yes",
    ],
    ids=lambda settings: settings.split()[0],
)
def test_settings_for_logins_do_not_apply(settings, ssh_server, tmp_path, monkeypatch):
    config = tmp_path / "config"
    config.write_text(ssh_server.read_text() + settings.format(folder=tmp_path) + "\n")
    put_ssh_on_path(tmp_path, monkeypatch, f'exec {shutil.which("ssh")} -F {config} "$@"')
    text = f":load {KERNELS}\nx = ones(2xf32)\nscale<<<1, 2>>>(x, 3.0)\nx"
    assert lines(text, device="ssh://lab/cpu") == ["[3., 3.] : 2xf32"]


def test_interruptions_and_a_dropped_link(lab):
    with Terminal(device=lab) as terminal:
        terminal.type(f":load {KERNELS}")
        for name in ["seen", "unseen"]:
            terminal.type(f"{name} = ones(4xf32)")
            terminal.type(f"scale<<<1, 4>>>({name}, 2.0)")
        assert terminal.type("seen[0]") == "2.0"

        terminal.child.sendline("announce_and_spin(zeros(1xi32))")
        terminal.child.expect("spinning")
        terminal.child.sendintr()
        answer = terminal.wait()
        # That it can be lost shows that it had stayed there.
        assert "[interrupted]" in answer and "'unseen' is lost" in answer and "'seen'" not in answer
        assert "[array-lost]" in terminal.type("unseen")

        terminal.child.sendline("announce_and_spin(zeros(1xi32))")
        terminal.child.expect("spinning")
        (link,) = [
            pid
            for pid in children(terminal.child.pid)
            if Path(f"/proc/{pid}/comm").read_text() == "ssh\n"
        ]
        os.kill(link, signal.SIGKILL)
        wait_until_gone(link)
        assert "the link to lab was lost [device]" in terminal.wait()

        terminal.type("scale<<<1, 4>>>(seen, 2.0)")
        assert terminal.type("seen[0]") == "4.0"


@pytest.mark.parametrize(
    "host", ["-oProxyCommand=x", "me@-x", "a b", "a;b", "$(b)", "a:2 2", "a%d", ""]
)
def test_a_host_is_never_an_option_or_shell_text(host, tmp_path, monkeypatch):
    put_ssh_on_path(tmp_path, monkeypatch, f"touch {tmp_path}/ran")
    assert (
        "is not a host"
        in heddle("run", "-", "--device", f"ssh://{host}", stdin=EMPTY, status=1).stderr
    )
    assert not (tmp_path / "ran").exists()


def test_the_host_follows_the_end_of_the_options(tmp_path, monkeypatch):
    put_ssh_on_path(tmp_path, monkeypatch, f'printf "%s\\n" "$@" > {tmp_path}/arguments')
    error_of(":device ssh://Me@[::1]:2222/cuda:1")
    assert (tmp_path / "arguments").read_text().splitlines()[-5:-1] == [
        "-p",
        "2222",
        "--",
        "Me@::1",
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "echo Welcome; echo heddle-worker 0.0.1; cat >/dev/null",
            "lab has heddle-worker 0.0.1, but",
        ),
        ("exit 127", "lab has no heddle-worker"),
        ("echo Permission denied >&2; exit 255", "note: Permission denied"),
    ],
)
def test_a_far_end_that_is_no_use(body, expected, tmp_path, monkeypatch):
    put_ssh_on_path(tmp_path, monkeypatch, body)
    assert expected in heddle("run", "-", "--device", "ssh://lab", stdin=EMPTY, status=1).stderr


def far_end_says(body, tmp_path, monkeypatch, then=""):
    greeting = f"heddle-worker {heddle('--version').stdout.split()[1]}\n"
    (tmp_path / "speech").write_bytes(greeting.encode() + struct.pack("<Q", len(body)) + body)
    put_ssh_on_path(tmp_path, monkeypatch, f"cat {tmp_path}/speech; {then}")
    return heddle("run", "-", "--device", "ssh://lab", stdin=EMPTY, status=1)


WRONG_FRAMES = {
    "no_such_kind": b"\x09",
    "a_text_past_the_end": struct.pack("<BBQ", 3, 0, 7),
    "endless_diagnostics": struct.pack("<BBQ", 1, 0, 2**63),
    "no_such_code": struct.pack("<BQQ4iB", 2, 0, 0, 1, 1, 1, 1, 255),
    "bytes_left_over": struct.pack("<BBQB", 3, 0, 0, 0),
    "a_reply_of_another_type": struct.pack("<BBQBQB", 1, 1, 1, 7, 0, 0),
}


@pytest.mark.parametrize("name", WRONG_FRAMES)
def test_a_frame_of_the_wrong_shape(name, tmp_path, monkeypatch):
    done = far_end_says(WRONG_FRAMES[name], tmp_path, monkeypatch, then="cat >/dev/null")
    assert "a worker's message is malformed" in done.stderr


def test_output_on_a_channel_that_does_not_exist(tmp_path, monkeypatch):
    done = far_end_says(struct.pack("<BBQ", 3, 77, 5) + b"stray", tmp_path, monkeypatch)
    assert "stray" in done.stderr
    assert "stray" not in done.stdout

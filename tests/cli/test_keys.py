"""keygen, the forms that --key takes, and what signing changes in a build."""

import base64
import os
import pty
import subprocess
import termios
import time

import pytest

from support.gate import PROVENANCE, files_recipe, openssl
from support.machine import needs_root, tool

PASSPHRASE = {"IMGBUILD_KEY_PASSPHRASE": "open sesame"}
SIGNER = """\
    #!/bin/sh
    case $1 in
    public-key) cat build.pub ;;
    sign) %s ;;
    esac
"""
RUNS_A_STEP = files_recipe(rest='[[run]]\nname = "step"\ncommand = ["/missing"]')


def make_pair(project, *options):
    project.write("k.key", openssl("genpkey", "-quiet", "-algorithm", *options))
    project.write("k.pub", openssl("pkey", "-pubout", "-in", project.path / "k.key"))


def test_keygen_writes_a_private_p256_key_and_never_overwrites(project):
    project.run("keygen", "keys/ci")
    key = project.path / "keys/ci.key"
    before = key.read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    assert b"P-256" in openssl("pkey", "-in", key, "-text")
    assert openssl("pkey", "-in", key, "-pubout") == key.with_suffix(".pub").read_bytes()

    key.with_suffix(".pub").unlink()
    assert "exists already" in project.run("keygen", "keys/ci", status=3).stderr
    assert key.read_bytes() == before
    assert not key.with_suffix(".pub").exists()


def test_a_signature_is_what_openssl_verifies(gate):
    gate.build()
    envelope = gate.evidence().bundle(PROVENANCE)["dsseEnvelope"]
    payload = base64.b64decode(envelope["payload"])
    gate.project.write("sig", base64.b64decode(envelope["signatures"][0]["sig"]))
    message = b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
    check = ["dgst", "-sha256", "-verify", "build.pub", "-signature", "sig"]
    assert openssl(*check, input=message, cwd=gate.path) == b"Verified OK\n"


def test_signing_never_changes_the_digest(gate):
    unsigned = gate.build(key=None, output="unsigned")
    first, second = gate.build(output="first"), gate.build(key="stranger", output="second")
    gate.evaluate(image="first")
    assert "the evidence is unsigned" in unsigned.result.stderr
    assert "the evidence is signed" in first.result.stderr
    assert unsigned.digest == first.digest == second.digest
    assert gate.verdict("first", accepted=True)["digest"] == unsigned.digest


@pytest.mark.parametrize("algorithm", ["ed25519", "rsa", "ec -pkeyopt ec_paramgen_curve:P-384"])
def test_other_kinds_of_key_sign(gate, algorithm):
    make_pair(gate.project, *algorithm.split())
    gate.build(key="k")
    gate.accepts("out", "--key", "k.pub")
    assert "not trusted" in gate.rejects("out", "--key", "build.pub")


@pytest.mark.parametrize(
    "algorithm",
    ["rsa -pkeyopt rsa_keygen_bits:1024", "ec -pkeyopt ec_paramgen_curve:P-192", "x25519"],
)
def test_weak_keys_are_refused(project, algorithm):
    make_pair(project, *algorithm.split())
    assert "not accepted" in project.refuse(files_recipe(), 3, "--key", "k.key")
    assert "not accepted" in project.run("verify", "out", "--key", "k.pub", status=3).stderr


def test_a_passphrase_protects_a_key(gate):
    project = gate.project
    project.run("keygen", "k", env=PASSPHRASE)
    assert "ENCRYPTED PRIVATE KEY" in (project.path / "k.key").read_text()
    assert "IMGBUILD_KEY_PASSPHRASE" in project.refuse(files_recipe(), 3, "--key", "k.key")
    wrong = {"IMGBUILD_KEY_PASSPHRASE": "guess"}
    assert "does not open k.key" in project.refuse(None, 3, "--key", "k.key", env=wrong)
    gate.build(key="k", env=PASSPHRASE)
    gate.accepts("out", "--key", "k.pub")


def test_a_passphrase_can_be_typed_and_is_not_shown(project):
    ours, theirs = pty.openpty()
    command = [tool("setsid"), "--ctty", "--wait", *project.program, "keygen", "k", "--passphrase"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=project.path, env=project.env, **streams) as process:
        os.close(theirs)
        shown = b""
        for count in (1, 2):
            while shown.count(b"Passphrase for k.key: ") < count:
                shown += os.read(ours, 1000)
            while termios.tcgetattr(ours)[3] & termios.ECHO:  # it goes off after the prompt
                time.sleep(0.01)
            os.write(ours, b"open sesame\n")
    shown += os.read(ours, 1000)
    os.close(ours)
    assert process.returncode == 0
    assert b"sesame" not in shown
    openssl("pkey", "-in", project.path / "k.key", "-passin", "pass:open sesame")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n"])
def test_keys_come_from_the_environment(gate, line_end):
    env = {
        name: (gate.path / file).read_text().replace("\n", line_end)
        for name, file in {"SECRET": "build.key", "PUBLIC": "build.pub"}.items()
    }
    gate.build(None, "--key", "env:SECRET", key=None, env=env)
    assert "signed by env:PUBLIC" in gate.accepts("out", "--key", "env:PUBLIC", env=env)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("openssl dgst -sha256 -sign build.key", 0, "is signed"),
        ("openssl dgst -sha256 -sign build.key | base64", 0, "is signed"),
        ("openssl dgst -sha256 -sign stranger.key", 1, "does not match its public key"),
        ("echo access denied >&2; exit 7", 5, "access denied"),
    ],
)
def test_a_program_signs(gate, command, status, words):
    gate.project.write("signer", SIGNER % command).chmod(0o755)
    assert words in gate.project.refuse(files_recipe(), status, "--key", "exec:./signer")
    if status:
        assert not (gate.path / "out").exists()
    else:
        gate.accepts("out", "--key", "build.pub")


@pytest.mark.parametrize(
    ("key", "status", "words"),
    [
        ("build.pub", 3, "signing needs the private half"),
        ("recipe.toml", 3, "is not a private key"),
        ("absent.key", 3, "absent.key"),
        ("cosign.key", 3, "cosign import-key-pair"),
        ("env:UNSET", 3, "UNSET is empty or not set"),
        ("exec:./absent", 5, "not installed"),
        ("-----BEGIN PRIVATE KEY----- c2VjcmV0", 2, "env:NAME without a $"),
    ],
)
def test_a_bad_key_is_explained(gate, key, status, words):
    gate.project.write("cosign.key", "-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\n")
    said = gate.project.refuse(files_recipe(), status, f"--key={key}")
    assert words in said
    assert "c2VjcmV0" not in said


def test_verify_refuses_a_private_key(gate):
    said = gate.project.run("verify", "out", "--key", "build.key", status=3).stderr
    assert "only the public half" in said


def test_signing_and_pushing_keep_an_existing_lock(gate, archive, registry):
    gate.build()
    lock = (gate.path / "recipe.lock").read_text()
    grown = files_recipe(rest='[apt]\nsuite = "test"\nupdates = false\npackages = []')
    for flags in (["--key", "build.key"], ["--push", f"{registry.host}/app"]):
        assert "is stale" in gate.project.refuse(grown, 3, *flags)
    assert (gate.path / "recipe.lock").read_text() == lock


@needs_root
def test_a_signed_build_never_falls_back_to_a_chroot(gate):
    project = gate.project
    no_namespaces = (
        'for k in user mnt; do echo 0 >/proc/sys/user/max_${k}_namespaces; done; exec "$@"'
    )
    project.program = ["unshare", "-Ur", "sh", "-c", no_namespaces, "sh", *project.program]
    assert "falling back" in project.refuse(RUNS_A_STEP, None)
    said = project.refuse(RUNS_A_STEP, 5, "--key", "build.key")
    assert "falling back" not in said
    assert "namespace" in said


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--builder-id ci", 2, "must be a URI"),
        ("--push app:1", 3, "--push"),
        ("--push 127.0.0.1:1/app --offline", 2, "--offline forbids"),
        ("--push 127.0.0.1:1/app recipe.toml", 2, "takes one recipe"),
    ],
)
def test_bad_flags_stop_a_build_before_it_starts(project, flags, status, words):
    assert words in project.refuse(files_recipe(), status, *flags.split())
    assert not (project.path / "recipe.lock").exists()

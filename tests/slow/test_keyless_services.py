"""A real Fulcio, timestamp authority, registry and cosign, in a network that has only loopback.

It needs `fulcio` (1.8) and `timestamp-server` (2.1) on PATH.
"""

import base64
import json
import shutil
import subprocess
import sys
import time

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support import audit
from support.cosign import ATTESTATION_TYPES, Enclave
from support.gate import PASSING, Gate, files_recipe
from support.machine import tool, wait_until
from support.project import Project
from support.sigstore import identity

# The network is the test's own, so these ports are free.
ISSUER, OTHER_ISSUER = "http://127.0.0.1:5550/ours", "http://127.0.0.1:5550/theirs"
FULCIO, TIMESTAMPS = "http://127.0.0.1:5555", "http://127.0.0.1:3000/api/v1/timestamp"
REPOSITORY = "https://github.com/example/images"
MAIN = "refs/heads/main"
PRIVATE = ["--signing-config", "signing.json", "--trusted-root", "root.json"]


def encode(content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def subject(workflow, ref=MAIN):
    return f"{REPOSITORY}/.github/workflows/{workflow}.yml@{ref}"


class Services:
    def __init__(self, enclave):
        self.enclave, self.project, self.servers = enclave, enclave.project, []
        self.key = rsa.generate_private_key(65537, 2048)
        self.project.env["HOME"] = str(self.project.path.parent)

    def start(self):
        modulus = self.key.public_key().public_numbers().n.to_bytes(256)
        jwk = {"kty": "RSA", "alg": "RS256", "n": encode(modulus), "e": "AQAB"}
        self.project.write("oidc/keys", json.dumps({"keys": [jwk]}))
        issuers = {}
        for url in (ISSUER, OTHER_ISSUER):
            discovery = {"issuer": url, "jwks_uri": "http://127.0.0.1:5550/keys"}
            path = f"oidc/{url.rsplit('/', 1)[1]}/.well-known/openid-configuration"
            self.project.write(path, json.dumps(discovery))
            issuers[url] = {"IssuerURL": url, "ClientID": "sigstore", "Type": "github-workflow"}
        self.project.write("fulcio.json", json.dumps({"OIDCIssuers": issuers}))
        self.serve(sys.executable, "-m http.server 5550 --bind 127.0.0.1 --directory oidc")
        self.get("http://127.0.0.1:5550/keys")
        self.serve(
            "fulcio",
            "serve --ca ephemeralca --ct-log-url= --config-path fulcio.json --host 127.0.0.1 "
            "--port 5555 --grpc-host 127.0.0.1 --grpc-port 5554 --metrics-port 2113",
        )
        self.serve(
            "timestamp-server",
            "serve --host 127.0.0.1 --port 3000 --scheme http --timestamp-signer memory "
            "--disable-ntp-monitoring",
        )
        self.project.write("fulcio.pem", self.get(f"{FULCIO}/api/v1/rootCert"))
        self.project.write("tsa.pem", self.get(f"{TIMESTAMPS}/certchain"))
        self.cosign(
            *("trusted-root", "create", "--out", "root.json"),
            *("--fulcio", f"url={FULCIO},certificate-chain=fulcio.pem"),
            *("--tsa", f"url={TIMESTAMPS},certificate-chain=tsa.pem"),
        )
        facts = "api-version=1,start-time=2020-01-01T00:00:00Z,operator=example.com"
        self.cosign(
            *("signing-config", "create", "--out", "signing.json", "--tsa-config", "ANY"),
            *("--fulcio", f"url={FULCIO},{facts}", "--tsa", f"url={TIMESTAMPS},{facts}"),
        )

    def serve(self, program, words):
        with (self.project.path / "servers.log").open("a") as log:
            command = [*self.enclave.prefix, tool(program), *words.split()]
            env = {"HOME": self.project.env["HOME"]}
            self.servers.append(
                subprocess.Popen(command, cwd=self.project.path, env=env, stdout=log, stderr=log)
            )

    def get(self, url):
        def answer():
            assert all(server.poll() is None for server in self.servers), "see servers.log"
            return self.enclave.run("curl", "--silent", "--fail", url, check=False).stdout

        return wait_until(answer, f"{url} answers", pause=0.5)

    def cosign(self, *words, **options):
        return self.enclave.run("cosign", *words, **options)

    def token(self, workflow, ref=MAIN, issuer=ISSUER):
        """As GitHub Actions gives one to a job."""
        job = subject(workflow, ref).removeprefix("https://github.com/")
        claims = {"iss": issuer, "aud": "sigstore", "sub": f"repo:example/images:ref:{ref}"}
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 3600, "ref": ref}
        claims |= {"job_workflow_ref": job, "workflow_ref": job, "repository": "example/images"}
        claims |= dict.fromkeys(("sha", "job_workflow_sha", "workflow_sha"), "a" * 40)
        claims |= dict.fromkeys(("repository_id", "repository_owner_id"), "1")
        claims |= {"run_id": "1", "run_attempt": "1", "event_name": "push", "workflow": workflow}
        claims |= {"runner_environment": "self-hosted", "repository_owner": "example"}
        claims |= {"repository_visibility": "private"}
        signed = f"{encode({'alg': 'RS256', 'typ': 'JWT'})}.{encode(claims)}"
        signature = self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{encode(signature)}"

    def flags(self, workflow, **options):
        return ["--key", "keyless", "--identity-token", self.token(workflow, **options), *PRIVATE]


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    for program in ("fulcio", "timestamp-server"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    with Enclave(Project(tmp_path_factory.mktemp("keyless"))) as enclave:
        services = Services(enclave)
        try:
            services.start()
            services.gate = Gate(enclave.project)
            yield services
        finally:
            for server in services.servers:
                server.kill()
                server.wait()


def policy(builder=None, rest=""):
    roles = identity("builder", builder or subject("build"), issuer=ISSUER)
    roles += identity(["evaluator", "scanner", "release"], subject("check"), issuer=ISSUER)
    return f'trusted_root = "root.json"\n{roles}{rest}'


def trusting(name, issuer=ISSUER):
    flags = ["--certificate-identity", name, "--certificate-oidc-issuer", issuer]
    return [*flags, "--trusted-root", "root.json"]


def test_cosign_and_imgbuild_accept_a_keyless_release(services):
    gate, project = services.gate, services.project
    reference = f"{services.enclave.registry.host}/team/app:1"
    gate.build(None, *services.flags("build"), "--push", reference, key=None)

    private = ["--use-signed-timestamps", "--insecure-ignore-tlog", "--insecure-ignore-sct"]
    services.cosign("verify", *trusting(subject("build")), *private, reference)
    for kind in ATTESTATION_TYPES:
        words = ["--type", kind, *trusting(subject("build")), *private, reference]
        services.cosign("verify-attestation", *words)
    wrong = services.cosign("verify", *trusting(subject("check")), *private, reference, check=False)
    assert wrong.returncode

    assert (
        "witnessed by a timestamp"
        in project.run("verify", reference, *trusting(subject("build"))).stdout
    )
    for flags in (
        trusting(subject("check")),
        trusting(subject("build", "refs/heads/dev")),
        trusting(subject("build"), OTHER_ISSUER),
    ):
        assert "is not trusted" in project.run("verify", reference, *flags, status=1).stdout

    project.write("report.xml", PASSING)
    report = ["--evaluation", "report.xml", "--harness", "bench@2.0"]
    project.run("attest", reference, *report, *services.flags("check"))
    database = audit.database(project, audit.advisory("CVE-2024-1", "Debian:12", "wget"))
    project.run("scan", reference, "--db", database, *services.flags("check"))
    rules = f'[provenance]\nsource = "{REPOSITORY}"\nref = "main"\n'
    rules += '[evaluation]\n[vulnerabilities]\nfail_on = "high"\n'
    gate.accepts(reference, policy=policy(rest=rules))

    disk = ["--format", "squashfs", "-o", "disk.img"]
    project.run("export", reference, *disk, *services.flags("build"))
    gate.accepts(reference, "--disk", "disk.img")

    channel = reference.removesuffix("1") + "prod"
    promote = ["release", "promote", reference, "--to", channel, "--policy", "policy.toml"]
    project.run(*promote, *services.flags("build"), status=1)
    project.run(*promote, *services.flags("check"))
    gate.accepts(channel, policy=policy(rest=f'{rules}[release]\nchannel = "{channel}"\n'))


def test_another_branch_or_issuer_is_rejected(services):
    gate, any_branch = services.gate, subject("build", "*")
    gate.build(files_recipe("dev"), *services.flags("build", ref="refs/heads/dev"), key=None)
    gate.accepts("out", policy=policy(any_branch))
    assert "is not trusted" in gate.rejects("out", policy=policy())
    said = gate.rejects("out", policy=policy(any_branch, '[provenance]\nref = "main"\n'))
    assert said == "provenance: by its certificate, it was built from refs/heads/dev, not main"

    gate.build(files_recipe("theirs"), *services.flags("build", issuer=OTHER_ISSUER), key=None)
    assert f"not trusted: {subject('build')} of {OTHER_ISSUER}" in gate.rejects("out")


@pytest.mark.parametrize("shape", ["bundles", "tags"])
def test_what_cosign_signs_is_accepted(services, shape):
    gate, reference = services.gate, f"{services.enclave.registry.host}/team/{shape}:1"
    gate.build(files_recipe(shape), "--push", reference, key=None)
    old = ["--new-bundle-format=false", "--use-signing-config=false", "--tlog-upload=false"]
    old += ["--fulcio-url", FULCIO, "--timestamp-server-url", TIMESTAMPS, "--insecure-skip-verify"]
    old += ["--trusted-root", "root.json"]
    flags = ["--yes", "--identity-token", services.token("build")]
    flags += PRIVATE if shape == "bundles" else old
    services.cosign("sign", *flags, reference)
    gate.accepts(reference, policy=policy(rest="[provenance]\nrequired = false\n"))
    if shape == "tags":
        return  # cosign 3 puts no timestamp on an attestation under a tag

    provenance = {"buildDefinition": {"buildType": "https://ci.example.com/build/v1"}}
    provenance["runDetails"] = {"builder": {"id": "https://ci.example.com/runner"}}
    services.project.write("predicate.json", json.dumps(provenance))
    predicate = ["--type", "slsaprovenance1", "--predicate", "predicate.json"]
    services.cosign("attest", *flags, *predicate, reference)
    gate.accepts(reference, policy=policy(rest=f'[provenance]\nsource = "{REPOSITORY}"\n'))


def test_a_file_that_cosign_signs(services):
    services.project.write("tool", "one")
    flags = ["--yes", "--identity-token", services.token("build"), *PRIVATE]
    services.cosign("sign-blob", *flags, "--bundle", "tool.json", "tool")
    words = ["verify-blob", "tool", "--bundle", "tool.json", *trusting(subject("build"))]
    services.project.run(*words)
    services.project.write("tool", "two")
    services.project.run(*words, status=1)


def test_without_a_token_cosign_waits_for_no_browser(services):
    said = services.project.refuse(files_recipe("none"), 4, "--key", "keyless", *PRIVATE)
    assert "it needs an unexpired OIDC token" in said

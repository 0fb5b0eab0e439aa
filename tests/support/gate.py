"""Signed builds for the gate's tests, and an editor for their evidence that uses only openssl."""

import base64
import hashlib
import json
import subprocess
from pathlib import Path

from support.machine import tool

BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
IN_TOTO = "application/vnd.in-toto+json"
SIGNATURE = "https://sigstore.dev/cosign/sign/v1"
PROVENANCE = "https://slsa.dev/provenance/v1"
SPDX = "https://spdx.dev/Document"
CYCLONEDX = "https://cyclonedx.org/bom"
EVALUATION = "https://in-toto.io/attestation/test-result/v0.1"
SOURCES = "urn:imgbuild:sources:v1"

KEYS = '[keys]\nbuilder = ["build.pub"]\nevaluator = ["eval.pub"]\n'
POLICY = KEYS + '[evaluation]\nharness = ["bench@2.0"]\nmax_age = "90d"\n'
PASSING = '<testsuite><testcase name="a"/><testcase name="b"/></testsuite>'
FAILING = '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>'


def files_recipe(text="hello", image="", rest=""):
    """A recipe that needs no mirror. Another `text` gives another digest."""
    return (
        f'[image]\nname = "app"\n{image}\n[[file]]\npath = "/etc/motd"\ntext = "{text}"\n{rest}\n'
    )


TWO_PLATFORMS = files_recipe(image='platforms = ["linux/amd64", "linux/arm64"]')


def encode(content):
    return base64.b64encode(content).decode()


def openssl(*words, **options):
    return subprocess.check_output([tool("openssl"), *words], **options)


class Gate:
    """A project with the keys "build", "eval" and "stranger", and policy.toml."""

    def __init__(self, project):
        self.project, self.path = project, project.path
        for name in ("build", "eval", "stranger"):
            project.run("keygen", name)
        project.write("policy.toml", POLICY)

    def build(self, recipe=None, *flags, output="out", key="build", **options):
        (self.path / "recipe.lock").unlink(missing_ok=True)
        signing = ["--key", f"{key}.key"] if key else []
        recipe = recipe or files_recipe()
        return self.project.build(recipe, *signing, *flags, output=output, **options)

    def evaluate(self, *flags, image="out", report=PASSING, key="eval", shift=None, **options):
        """`shift` moves the clock, as in "-91d"."""
        self.project.write("report.xml", report)
        harness = [] if "--harness" in flags else ["--harness", "bench@2.0"]
        program = self.project.program
        self.project.program = [tool("faketime"), "-f", shift, *program] if shift else program
        try:
            words = ["--key", f"{key}.key", "--evaluation", "report.xml", *harness, *flags]
            return self.project.run("attest", image, *words, **options)
        finally:
            self.project.program = program

    def verdict(self, *words, accepted, policy=None, command="verify", **options):
        if policy is not None:
            self.project.write("policy.toml", policy)
        trust = [] if "--key" in words else ["--policy", "policy.toml"]
        verdict = self.project.json(command, *words, *trust, status=int(not accepted), **options)
        assert verdict["accepted"] is accepted
        return verdict

    def accepts(self, *words, **options):
        """Returns the checks, as lines of "NAME: DETAIL"."""
        return describe(self.verdict(*words, accepted=True, **options)["checks"])

    def rejects(self, *words, **options):
        """Returns only the failed checks."""
        checks = self.verdict(*words, accepted=False, **options)["checks"]
        return describe(check for check in checks if not check["passed"])

    def evidence(self, output="out"):
        return Evidence(self.path / output / "evidence", self.path)


def describe(checks):
    lines = []
    for check in checks:
        scope = f" ({check['scope']})" if "scope" in check else ""
        lines += [f"{check['name']}{scope}: {check['detail']}", *check.get("items", [])]
    return "\n".join(lines)


def pod(*image_ids, name="web", kind="container", image="app:latest", state=None):
    """As `kubectl get pod -o json`. `kind` may be "initContainer" or "ephemeralContainer"."""
    names = [f"c{number}" for number in range(len(image_ids))]
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "prod"},
        "spec": {f"{kind}s": [{"name": name, "image": image} for name in names]},
        "status": {
            f"{kind}Statuses": [
                {"name": name, "image": image, "imageID": image_id}
                | ({"state": state} if state else {})
                for name, image_id in zip(names, image_ids, strict=True)
            ]
        },
    }


def pods(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


class Evidence:
    """An OCI layout, edited so that every digest stays right and only signatures can object."""

    def __init__(self, layout, keys):
        self.layout, self.keys = Path(layout), Path(keys)

    @property
    def entries(self):
        return json.loads((self.layout / "index.json").read_text())["manifests"]

    @entries.setter
    def entries(self, manifests):
        index = {"schemaVersion": 2, "manifests": manifests}
        (self.layout / "index.json").write_text(json.dumps(index))

    @property
    def root(self):
        return next(entry for entry in self.entries if "artifactType" not in entry)

    def path(self, descriptor):
        return self.layout / "blobs" / descriptor["digest"].replace(":", "/")

    def read(self, descriptor):
        return json.loads(self.path(descriptor).read_bytes())

    def put(self, media_type, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        descriptor = {"mediaType": media_type, "digest": digest, "size": len(content)}
        if not self.path(descriptor).exists():
            self.path(descriptor).write_bytes(content)
        return descriptor

    def damage(self, descriptor):
        """Flips one bit, in a copy: the blob is a hard link into the cache."""
        content = bytearray(self.path(descriptor).read_bytes())
        content[len(content) // 2] ^= 1
        self.path(descriptor).unlink()
        self.path(descriptor).write_bytes(content)

    def records(self, predicate_type, subject=None):
        return [
            entry
            for entry in self.entries
            if predicate_type in entry.get("annotations", {}).values()
            and subject in (None, self.read(entry)["subject"]["digest"])
        ]

    def layer(self, predicate_type):
        (record,) = self.records(predicate_type)
        return self.read(record)["layers"][0]

    def bundle(self, predicate_type):
        return self.read(self.layer(predicate_type))

    def statement(self, predicate_type):
        return json.loads(base64.b64decode(self.bundle(predicate_type)["dsseEnvelope"]["payload"]))

    def remove(self, predicate_type, subject=None):
        removed = self.records(predicate_type, subject)
        assert removed
        self.entries = [entry for entry in self.entries if entry not in removed]

    def attach(self, predicate_type, content, media_type=BUNDLE):
        """Lists the record before all the others."""
        annotations = {"dev.sigstore.bundle.predicateType": predicate_type}
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.put("application/vnd.oci.empty.v1+json", b"{}"),
            "layers": [self.put(media_type, content)],
            "subject": {key: self.root[key] for key in ("mediaType", "digest", "size")},
        }
        entry = {**self.put(MANIFEST, manifest), "artifactType": media_type}
        self.entries = [{**entry, "annotations": annotations}, *self.entries]

    def replace(self, predicate_type, content, media_type=BUNDLE):
        self.remove(predicate_type)
        self.attach(predicate_type, content, media_type)

    def sign(self, statement, key, payload_type=IN_TOTO):
        """A bundle of `statement`, which may be bytes."""
        payload = statement if isinstance(statement, bytes) else json.dumps(statement).encode()
        head = f"DSSEv1 {len(payload_type)} {payload_type} {len(payload)} ".encode()
        signature = openssl(
            "dgst", "-sha256", "-sign", self.keys / f"{key}.key", input=head + payload
        )
        public = openssl("pkey", "-pubin", "-in", self.keys / f"{key}.pub", "-outform", "DER")
        return {
            "mediaType": BUNDLE,
            "verificationMaterial": {
                "publicKey": {"hint": encode(hashlib.sha256(public).digest())}
            },
            "dsseEnvelope": {
                "payload": encode(payload),
                "payloadType": payload_type,
                "signatures": [{"sig": encode(signature)}],
            },
        }

    def rewrite(self, predicate_type, old, new, key=None):
        """Edits a statement's text, and signs it anew with `key` or keeps the old signature."""
        bundle = self.bundle(predicate_type)
        payload = base64.b64decode(bundle["dsseEnvelope"]["payload"])
        assert old.encode() in payload
        payload = payload.replace(old.encode(), new.encode())
        bundle["dsseEnvelope"]["payload"] = encode(payload)
        self.replace(predicate_type, self.sign(payload, key) if key else bundle)

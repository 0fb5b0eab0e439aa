"""A Sigstore of our own making, in one process: an authority, a log and a timestamp authority.

Run as a program, it stands in for `cosign attest-blob`.
"""

import base64
import hashlib
import json
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID as Use

BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
IN_TOTO = "application/vnd.in-toto+json"
ISSUER = "https://ci.example.com"
REPOSITORY = "https://git.example.com/platform/images"
MAIN = "refs/heads/main"
EXTENSIONS = {"issuer": 8, "repository": 12, "commit": 13, "ref": 14}
YEAR = 365 * 86400


def job(name, ref=MAIN, repository=REPOSITORY, **claims):
    """What a CI system says of one job."""
    subject = f"{REPOSITORY}/{name}.yml@{ref}"
    return {"subject": subject, "issuer": ISSUER, "repository": repository, "ref": ref} | claims


def person(address):
    return {"subject": address, "issuer": ISSUER}


def identity(role, subject, **keys):
    """One [[identity]] of a policy."""
    keys = {"role": role, "issuer": ISSUER, "subject": subject} | keys
    return "[[identity]]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in keys.items())


def encode(content):
    return base64.b64encode(content).decode()


def sha256(content):
    return hashlib.sha256(content).digest()


def der(tag, *parts):
    body = b"".join(parts)
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8 or 1, "big")
    return bytes([tag]) + (size if len(body) < 128 else bytes([128 + len(size)]) + size) + body


def sequence(*parts):
    return der(0x30, *parts)


def number(value):
    return der(2, value.to_bytes(value.bit_length() // 8 + 1, "big"))


def oid(hexadecimal):
    return der(6, bytes.fromhex(hexadecimal))


SHA256, ECDSA_SHA256 = sequence(oid("608648016503040201")), sequence(oid("2a8648ce3d040302"))
SIGNED_DATA, TST_INFO = oid("2a864886f70d010702"), oid("2a864886f70d0109100104")
CONTENT_TYPE, MESSAGE_DIGEST = oid("2a864886f70d010903"), oid("2a864886f70d010904")


def sign(key, message):
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def moment(seconds):
    return datetime.fromtimestamp(int(seconds), UTC)


def name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)] if text else [])


class Sigstore:
    """Instances with the same `seed` have the same keys."""

    def __init__(self, seed="ours", log=False):
        self.seed, self.has_log = seed, log
        self.authority_key, self.stamp_key, self.log_key = (
            ec.derive_private_key(int.from_bytes(sha256(f"{seed} {use}".encode())), ec.SECP256R1())
            for use in ("authority", "timestamps", "log")
        )
        self.log_der = self.log_key.public_key().public_bytes(
            Encoding.DER, PublicFormat.SubjectPublicKeyInfo
        )
        ages = (time.time() - 5 * YEAR, time.time() + 5 * YEAR)
        is_authority = x509.BasicConstraints(ca=True, path_length=None)
        stamps = x509.ExtendedKeyUsage([Use.TIME_STAMPING])
        self.authority = self._issue(seed, self.authority_key, ages, [is_authority])
        self.stamper = self._issue("timestamps", self.stamp_key, ages, [stamps])

    def _issue(self, subject, key, period, extensions):
        builder = x509.CertificateBuilder(
            name(self.seed), name(subject), key.public_key(), 1, *map(moment, period)
        )
        for extension in extensions:
            is_critical = not isinstance(extension, x509.UnrecognizedExtension)
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(self.authority_key, hashes.SHA256())

    def trusted_root(self):
        def authority(*chain):
            listed = [{"rawBytes": encode(c.public_bytes(Encoding.DER))} for c in chain]
            return [{"uri": "https://sigstore.example.com", "certChain": {"certificates": listed}}]

        key = {"rawBytes": encode(self.log_der), "validFor": {"start": "2020-01-01T00:00:00Z"}}
        log = {"baseUrl": "https://log.example.com", "publicKey": key}
        return {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": authority(self.authority),
            "timestampAuthorities": authority(self.stamper, self.authority),
            "tlogs": [log | {"logId": {"keyId": encode(sha256(self.log_der))}}] * self.has_log,
        }

    def certify(self, claims, at, use=Use.CODE_SIGNING):
        """A new key, and its certificate for the ten minutes from `at`."""
        key, subject = ec.generate_private_key(ec.SECP256R1()), claims["subject"]
        kind = x509.UniformResourceIdentifier if "://" in subject else x509.RFC822Name
        extensions = [x509.SubjectAlternativeName([kind(subject)]), x509.ExtendedKeyUsage([use])]
        extensions += [
            x509.UnrecognizedExtension(
                x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{last}"), der(12, claims[what].encode())
            )
            for what, last in EXTENSIONS.items()
            if claims.get(what)
        ]
        return key, self._issue("", key, (at, at + 600), extensions)

    def stamp(self, content, at):
        """An RFC 3161 response, in base64."""
        when = der(0x18, moment(at).strftime("%Y%m%d%H%M%SZ").encode())
        imprint = sequence(SHA256, der(4, sha256(content)))
        info = sequence(number(1), oid("2a03"), imprint, number(1), when)
        attributes = (
            sequence(CONTENT_TYPE, der(0x31, TST_INFO)),
            sequence(MESSAGE_DIGEST, der(0x31, der(4, sha256(info)))),
        )
        signer = sequence(
            *(number(1), sequence(self.stamper.issuer.public_bytes(), number(1)), SHA256),
            *(der(0xA0, *attributes), ECDSA_SHA256),
            der(4, sign(self.stamp_key, der(0x31, *attributes))),
        )
        signed = sequence(TST_INFO, der(0xA0, der(4, info)))
        token = sequence(number(3), der(0x31, SHA256), signed, der(0x31, signer))
        return encode(sequence(sequence(number(0)), sequence(SIGNED_DATA, der(0xA0, token))))

    def promise(self, kind, spec, at):
        """Rekor 1's answer to a new entry, as cosign 2 keeps it."""
        body = json.dumps({"apiVersion": "0.0.1", "kind": kind, "spec": spec}).encode()
        entry = {"body": encode(body), "integratedTime": int(at)}
        entry |= {"logID": sha256(self.log_der).hex(), "logIndex": 0}
        signature = sign(self.log_key, json.dumps(entry, separators=(",", ":")).encode())
        return {"SignedEntryTimestamp": encode(signature), "Payload": entry}

    def _log_entry(self, payload, signature, certificate, at):
        signer = encode(certificate.public_bytes(Encoding.PEM))
        spec = {"payloadHash": {"algorithm": "sha256", "value": sha256(payload).hex()}}
        spec["signatures"] = [{"signature": encode(signature), "verifier": signer}]
        promise = self.promise("dsse", spec, at)
        root = encode(sha256(b"\0" + base64.b64decode(promise["Payload"]["body"])))
        text = f"log.example.com\n1\n{root}\n"
        line = encode(sha256(self.log_der)[:4] + sign(self.log_key, text.encode()))
        checkpoint = {"envelope": f"{text}\n— log.example.com {line}\n"}
        return {
            "logId": {"keyId": encode(sha256(self.log_der))},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": str(int(at)),
            "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
            "inclusionProof": {"treeSize": "1", "rootHash": root, "checkpoint": checkpoint},
            "canonicalizedBody": promise["Payload"]["body"],
        }

    def envelope(self, key, statement):
        """The DSSE envelope, its payload and its signature. `statement` may be bytes."""
        payload = statement if isinstance(statement, bytes) else json.dumps(statement).encode()
        signature = sign(key, f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(payload)} ".encode() + payload)
        envelope = {"payloadType": IN_TOTO, "payload": encode(payload)}
        return envelope | {"signatures": [{"sig": encode(signature)}]}, payload, signature

    def bundle(self, statement, claims, at=None, **options):
        at = at or time.time()
        key, certificate = self.certify(claims, at, **options)
        envelope, payload, signature = self.envelope(key, statement)
        material = {"certificate": {"rawBytes": encode(certificate.public_bytes(Encoding.DER))}}
        if self.has_log:
            material["tlogEntries"] = [self._log_entry(payload, signature, certificate, at)]
        bundle = {"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope}
        return self.stamped(bundle, at)

    def stamped(self, bundle, at):
        """With a new timestamp in place of its own, as anyone can get one."""
        signature = base64.b64decode(bundle["dsseEnvelope"]["signatures"][0]["sig"])
        stamps = {"rfc3161Timestamps": [{"signedTimestamp": self.stamp(signature, at)}]}
        material = bundle["verificationMaterial"] | {"timestampVerificationData": stamps}
        return bundle | {"verificationMaterial": material}

    def sign_again(self, evidence, predicate_type, claims, **options):
        """Replaces a record by the same statement under a certificate."""
        payload = base64.b64decode(evidence.bundle(predicate_type)["dsseEnvelope"]["payload"])
        evidence.replace(predicate_type, self.bundle(payload, claims, **options))


def token(claims):
    """What the stand-in for cosign takes for an OIDC token."""
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode()


def install_cosign(project):
    """Puts this file first on the project's PATH as cosign. It notes its arguments."""
    script = f'#!/bin/sh\necho "$@" >>cosign.log\nexec {sys.executable} -P {__file__} "$@"\n'
    project.write("bin/cosign", script).chmod(0o755)
    project.env["PATH"] = f"{project.path / 'bin'}:{project.env['PATH']}"


if __name__ == "__main__":
    flags = dict(word[2:].split("=", 1) for word in sys.argv if "=" in word)
    if "identity-token" not in flags:
        sys.exit("Error: no identity token")
    given = json.loads(base64.urlsafe_b64decode(Path(flags["identity-token"]).read_text()))
    text = given.pop("statement", "").encode() or Path(flags["statement"]).read_bytes()
    Path(flags["bundle"]).write_text(json.dumps(Sigstore().bundle(text, given)))

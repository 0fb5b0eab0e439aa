"""A registry in memory that can bend the protocol as hosted ones are reported to."""

import hashlib
import json
import re
import ssl
import threading
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest

from support.registry import BASIC, INDEX
from support.registry_front import Handler as FrontHandler
from support.server import Server
from support.tls import make_certificate

ROUTE = re.compile(r"/v2/(.+?)/(blobs/uploads|blobs|manifests|referrers|tags)/(.*)")
WRITES = ("POST", "PUT", "PATCH")


def digest_of(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


class Handler(FrontHandler):
    def serve(self):
        registry = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.route, self.query = urlsplit(self.path).path, parse_qs(urlsplit(self.path).query)
        registry.requests.append(f"{self.command} {self.path}")
        if not (registry.intercept and registry.intercept(self)):
            self.answer(*self.decide())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = serve

    def do_CONNECT(self):
        """As a proxy that tunnels only to itself, so that it can stand in for any host."""
        self.server.tunnels.add(self.path)
        self.answer(200)
        self.connection = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.rfile, self.wfile = self.connection.makefile("rb"), self.connection.makefile("wb", 0)
        self.close_connection = False

    def decide(self):
        """Does what is asked, and returns the status, body and headers to answer with."""
        registry = self.server
        if registry.body_limit and len(self.body) > registry.body_limit:
            return 413, b"<html>Request Entity Too Large</html>"
        if self.route == "/token":
            return self.issue_token()
        if not (found := ROUTE.fullmatch(self.route)):
            return 200, {}
        self.name, kind, self.reference = found.groups()
        with registry.mutex:
            return self.refuse_login() or getattr(self, kind.replace("/", "_"))()

    def issue_token(self):
        """The token is the same for the same rights, or with `constant_token` for any."""
        registry = self.server
        scopes = [scope.split(":") for scope in self.query["scope"]]
        known = self.headers.get("Authorization") == f"Basic {BASIC}"
        pushes = {name for _, name, actions in scopes if known and "push" in actions}
        with registry.mutex:
            registry.writable |= pushes
        return 200, {"token": "rw" if pushes or registry.constant_token else "ro"}

    def refuse_login(self):
        registry, token = self.server, self.headers.get("Authorization")
        if not registry.tokens:
            return None
        writes, may_push = self.command in WRITES, self.name in registry.writable
        hidden = registry.tokens == "new repository hidden" and not may_push
        if token and not hidden and (not writes or (token == "Bearer rw" and may_push)):
            return None
        if token and registry.tokens == "403":
            return error(403, "denied")
        actions = "pull,push" if writes and registry.tokens != "challenge names pull" else "pull"
        scope = f"repository:{self.name}:{actions}"
        challenge = f'Bearer realm="{registry.realm}",service="quirky",scope="{scope}"'
        return *error(401, "not authorized"), {"WWW-Authenticate": challenge}

    def blobs(self):
        content = self.server.blobs.get((self.name, self.reference))
        return error(404, "blob unknown") if content is None else (200, content)

    def blobs_uploads(self):
        """Each answer names a new location, and only that one goes on."""
        registry = self.server
        content = b"" if self.command == "POST" else registry.uploads.pop(self.reference)
        span = f"{len(content)}-{len(content) + len(self.body) - 1}"
        if self.command == "PATCH" and self.headers["Content-Range"] != span:
            return error(416, "out of order")
        content += self.body
        if self.command == "PUT":
            if self.query["digest"] != [digest_of(content)]:
                return error(400, "digest invalid")
            registry.blobs[self.name, digest_of(content)] = content
            return (201,)
        registry.uploads[session := uuid.uuid4().hex] = content
        headers = {"Location": f"/v2/{self.name}/blobs/uploads/{session}?state=1"}
        if registry.smallest_chunk:
            headers["OCI-Chunk-Min-Length"] = registry.smallest_chunk
        return 202, b"", headers

    def manifests(self):
        registry, key = self.server, (self.name, self.reference)
        if self.command != "PUT":
            content = registry.manifests.get((self.name, registry.tags.get(key, self.reference)))
            return error(404, "manifest unknown") if content is None else (200, content)
        if key in registry.tags and re.fullmatch(registry.immutable, self.reference):
            return error(412, f"{self.reference} is configured as immutable")
        headers = {"Docker-Content-Digest": registry.put(*key, self.body)}
        subject = json.loads(self.body).get("subject")
        if subject and registry.referrers in ("api", "header only"):
            headers["OCI-Subject"] = subject["digest"]
        return 201, b"", headers

    def referrers(self):
        registry, key = self.server, (self.name, self.reference)
        if registry.referrers == "empty list":
            return 200, {"schemaVersion": 2, "manifests": []}
        if registry.referrers == "empty body":
            return (200,)
        if registry.referrers not in ("api", "quay"):
            status = registry.referrers if isinstance(registry.referrers, int) else 404
            return error(status, "no such API")
        if registry.referrers == "quay" and key not in registry.manifests:
            return error(400, "manifest invalid")
        listed = list(registry.listed.get(key, {}).values())
        return 200, {"schemaVersion": 2, "mediaType": INDEX, "manifests": listed}

    def tags(self):
        """Pages as the specification allows: by `n` and `last`, with no Link header."""
        last = self.query.get("last", [""])[0]
        tags = sorted(tag for name, tag in self.server.tags if name == self.name and tag > last)
        return 200, {"tags": tags[: int(self.query["n"][0])]}


def error(status, message):
    return status, {"errors": [{"code": "UNSUPPORTED", "message": message}]}


class QuirkyRegistry(Server):
    """Each setting is an attribute too, and may change during a test.

    referrers       "api"; "quay", which sends no OCI-Subject and 400 for an unknown subject;
                    "header only", "empty list", "empty body"; or a status
    tokens          None; "plain", "new repository hidden", "challenge names pull" or "403"
    immutable       a pattern of tags that cannot be written twice, even with the same digest
    """

    def __init__(
        self,
        referrers=404,
        tokens=None,
        constant_token=False,
        immutable="",
        body_limit=None,
        smallest_chunk=None,
    ):
        super().__init__("", Handler)
        self.referrers, self.tokens, self.constant_token = referrers, tokens, constant_token
        self.immutable, self.body_limit, self.smallest_chunk = immutable, body_limit, smallest_chunk
        self.host = self.url.removeprefix("http://")
        self.blobs, self.manifests, self.tags, self.listed, self.uploads = {}, {}, {}, {}, {}
        self.realm = f"{self.url}/token"
        self.writable, self.tunnels = set(), set()
        self.mutex = threading.Lock()

    def stand_in(self, project, *hosts):
        """Becomes the HTTPS proxy of `project`, and answers for `hosts` itself."""
        names = ",".join(f"DNS:{host}" for host in hosts)
        certificate, key = make_certificate(project.path.parent, "stand-in", names)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        project.env |= {"HTTPS_PROXY": self.url, "NO_PROXY": "", "no_proxy": ""}
        project.env["SSL_CERT_FILE"] = str(certificate)

    def put(self, name, reference, content):
        """Stores a manifest, given as bytes or a dict, and returns its digest."""
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest, manifest = digest_of(content), json.loads(content)
        self.manifests[name, digest] = content
        if reference and reference != digest:
            self.tags[name, reference] = digest
        if "subject" in manifest and self.referrers in ("api", "quay"):
            keys = manifest.keys() & {"mediaType", "artifactType", "annotations"}
            entry = {"digest": digest, "size": len(content), **{key: manifest[key] for key in keys}}
            self.listed.setdefault((name, manifest["subject"]["digest"]), {})[digest] = entry
        return digest

    def manifest(self, name, reference):
        return json.loads(self.manifests[name, self.tags.get((name, reference), reference)])

    def index_tag(self, name, subject):
        """The key in `tags` of the fallback index."""
        return name, subject.replace(":", "-")

    def record_tag(self, name, subject, record):
        return name, f"{subject.replace(':', '-')}.record-{record[7:39]}"

    def count(self, action):
        """The number of requests that calling `action` makes."""
        self.requests.clear()
        action()
        return len(self.requests)


@pytest.fixture
def start_quirky():
    """Call it with the settings of QuirkyRegistry to get one that lasts as long as the test."""
    started = []

    def start(**settings):
        started.append(QuirkyRegistry(**settings))
        return started[-1]

    yield start
    for registry in started:
        registry.close()

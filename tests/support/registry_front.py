"""A loopback server in front of a real registry, adding what docker-registry lacks."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import pytest

from support.registry import BASIC, INDEX
from support.server import Server

REFRESH_TOKEN = "long-lived-refresh-token"
PASSED_ON = ("Content-Type", "Location", "Docker-Content-Digest")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, *arguments, directory):
        super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=None):
        """Returns True, as an `intercept` that has answered must."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        return True

    def serve(self):
        front = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.route = urlsplit(self.path).path
        self.query = parse_qs(urlsplit(self.path).query)
        front.requests.append(f"{self.command} {self.path}")
        front.authorizations.append(self.headers.get("Authorization"))
        if front.intercept and front.intercept(self):
            return
        if self.route == "/token":
            self.issue_token()
        elif not (front.bearer and self.challenge()) and not self.answer_list():
            self.forward()

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def issue_token(self):
        form = parse_qs(self.body.decode()) if self.command == "POST" else self.query
        login = self.headers.get("Authorization")
        known = login == f"Basic {BASIC}" or form.get("refresh_token") == [REFRESH_TOKEN]
        if form.get("service") != ["front"] or (login and not known):
            self.answer(401, {"errors": [{"code": "UNAUTHORIZED", "message": "bad password"}]})
            return
        rights = [
            [scope.split(":")[1], action]
            for scope in " ".join(form["scope"]).split()
            for action in scope.split(":")[2].split(",")
            if known or (action == "pull" and self.server.public)
        ]
        token = base64.b64encode(json.dumps([self.server.token_era, rights]).encode()).decode()
        self.answer(200, {"access_token" if self.command == "POST" else "token": token})

    def challenge(self):
        found = re.match(r"/v2/(.+)/(blobs|manifests|tags|referrers)/", self.route)
        name, action = found and found[1], "pull" if self.command in ("GET", "HEAD") else "push"
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        era, rights = json.loads(base64.b64decode(token)) if scheme == "Bearer" else (None, [])
        if era == self.server.token_era and [name, action] in rights:
            return False
        scope = f"repository:{name}:{'pull' if action == 'pull' else 'pull,push'}"
        header = f'Bearer realm="{self.server.realm}",service="front",scope="{scope}"'
        return self.answer(401, {"errors": [{"code": "DENIED"}]}, {"WWW-Authenticate": header})

    def answer_list(self):
        front = self.server
        if found := re.fullmatch(r"/v2/(.+)/tags/list", self.route):
            return self.answer_page("tags", front.registry.tags(found[1]), {})
        if front.referrers_api and (found := re.fullmatch(r"/v2/(.+)/referrers/(.+)", self.route)):
            listed = list(front.referrers.get(found.groups(), {}).values())
            return self.answer_page("manifests", listed, {"schemaVersion": 2, "mediaType": INDEX})
        return False

    def answer_page(self, key, items, document):
        start = int(self.query.get("from", [0])[0])
        end = start + self.server.page_size
        link = {"Link": f'<{self.route}?from={end}>; rel="next"'} if end < len(items) else {}
        media_type = {"Content-Type": document.get("mediaType", "application/json")}
        return self.answer(200, {**document, key: items[start:end]}, link | media_type)

    def forward(self):
        path = self.path.removeprefix("/v2/")
        status, headers, body = self.server.registry.request(
            self.command, path, self.body or None, self.headers.get("Content-Type")
        )
        passed = {name: headers[name] for name in PASSED_ON if name in headers}
        if self.server.referrers_api and self.command == "PUT" and "/manifests/" in path:
            passed |= self.index_referrer(path.partition("/manifests/")[0])
        return self.answer(status, body, passed)

    def index_referrer(self, repository):
        manifest = json.loads(self.body)
        if "subject" not in manifest:
            return {}
        subject = manifest["subject"]["digest"]
        digest = "sha256:" + hashlib.sha256(self.body).hexdigest()
        kept = {
            k: manifest[k] for k in ("mediaType", "artifactType", "annotations") if k in manifest
        }
        with self.server.mutex:
            listed = self.server.referrers.setdefault((repository, subject), {})
            listed[digest] = {**kept, "digest": digest, "size": len(self.body)}
        return {"OCI-Subject": subject}


class Front(Server):
    """Lists come `page_size` at a time. Raising `token_era` makes every token expire."""

    def __init__(self, registry, bearer=False, public=False, referrers_api=False, page_size=1000):
        super().__init__("", Handler)
        self.registry, self.bearer, self.public = registry, bearer, public
        self.referrers_api, self.page_size = referrers_api, page_size
        self.host = self.url.removeprefix("http://")
        self.realm = f"{self.url}/token"
        self.token_era = 0
        self.authorizations = []
        self.referrers = {}
        self.mutex = threading.Lock()


@pytest.fixture
def start_front(registry):
    """Call it with the options of Front to get one before `registry`."""
    started = []

    def start(**options):
        started.append(Front(registry, **options))
        return started[-1]

    yield start
    for front in started:
        front.close()

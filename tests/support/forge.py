"""Generated git repositories, served on loopback by git's own HTTP backend."""

import os
import subprocess
from pathlib import Path

from support.machine import sh, tool
from support.server import Handler

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@example.com" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": "2024-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main")

    def git(self, *words, **options):
        return sh(tool("git"), *words, cwd=self.path, env=GIT_ENV, **options).stdout.strip()

    def commit(self, files, branch="main"):
        """`files` is the whole tree. It maps a path to text, or to (mode, text or commit)."""
        entries = ""
        for path, item in files.items():
            mode, text = item if isinstance(item, tuple) else ("100644", item)
            name = (
                text if mode == "160000" else self.git("hash-object", "-w", "--stdin", input=text)
            )
            entries += f"{mode} {name}\t{path}\n"
        self.git("read-tree", "--empty")
        self.git("update-index", "--index-info", input=entries)
        return self.commit_tree(self.git("write-tree"), branch)

    def commit_tree(self, tree, branch="main"):
        parent = self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")
        commit = self.git("commit-tree", tree, "-m", "change", *(["-p", parent] if parent else []))
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit


class ForgeHandler(Handler):
    """Give it to `serve`. The server's `intercept` sees each request first."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.path)
        if self.server.intercept and self.server.intercept(self):
            return
        path, _, query = self.path.partition("?")
        env = {
            **GIT_ENV,
            "GIT_PROJECT_ROOT": self.directory,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, answer = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, answer)

    do_POST = do_GET

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        return True

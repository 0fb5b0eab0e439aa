"""Runs the scripts of examples/ci as GitHub and GitLab would, against loopback servers."""

import hashlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from support import sigstore
from support.debian import File, make_tar
from support.gate import PASSING
from support.machine import ROOT, sh
from support.project import IMGBUILD
from support.registry import PASSWORD, USER

EXAMPLES = ROOT / "examples/ci"
MAIN = "refs/heads/main"
# Like the real one, it finds the job's token by itself.
COSIGN = f"""#!/bin/sh
printenv SIGSTORE_ID_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN >"$HOME/token"
exec {sys.executable} -P {sigstore.__file__} "$@" --identity-token="$HOME/token"
"""
RUN_TESTS = f"#!/bin/sh\necho '{PASSING}' >$2\nexit ${{TESTS_STATUS-0}}\n"
# These would change this machine or reach the real service, so they only note their arguments.
STUBS = ("apt-get", "gh", "sudo")


class Pipeline:
    """`project` becomes a repository that is set up as docs/guides/ci.md says."""

    def __init__(self, project, registry, server, downloads):
        self.project, self.registry, self.root = project, registry, project.path.parent
        self.url, self.remote = f"https://{self.service}.com/example/images", self.root / "remote"
        self.secrets = {}
        self.variables = self._publish_tools(server, downloads)
        for name in STUBS:
            script = f'#!/bin/sh\necho "$@" >>{self.root}/{name}.log\n'
            project.write(f"../stubs/{name}", script).chmod(0o755)
        project.write("ci/run-tests", RUN_TESTS).chmod(0o755)
        project.write("ci/trusted_root.json", json.dumps(sigstore.Sigstore().trusted_root()))
        shutil.copy(EXAMPLES / "setup", project.path / "ci")
        shutil.copy(EXAMPLES / self.service / "policy.toml", project.path / "ci")
        for name in ("cache", "eval"):
            project.run("keygen", f"ci/{name}")
            key = project.path / f"ci/{name}.key"
            self.secrets[f"{name.upper()}_KEY"] = key.read_text()
            key.unlink()
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add")
        self.git("clone", "--bare", "--config=receive.advertisePushOptions=true", ".", self.remote)
        self.commit = self.git("rev-parse", "HEAD").strip()

    def _publish_tools(self, server, folder):
        launcher = File(f'#!/bin/sh\nexec {IMGBUILD} "$@"\n'.encode(), 0o755)
        files = {"IMGBUILD": make_tar({"/imgbuild/bin/imgbuild": launcher}, prefix="")}
        files["COSIGN"] = COSIGN.encode()
        variables = {}
        for name, content in files.items():
            (folder / name).write_bytes(content)
            variables[f"{name}_URL"] = f"{server.url}/{name}"
            variables[f"{name}_SHA256"] = hashlib.sha256(content).hexdigest()
        return variables

    def git(self, *words):
        return sh("git", *words, cwd=self.project.path).stdout

    def token(self, subject, ref):
        claims = {"issuer": self.issuer, "subject": f"{self.url}/{subject}@{ref}", "ref": ref}
        return sigstore.token(claims | {"repository": self.url, "commit": self.commit})

    def new_runner(self, push_url):
        """A fresh checkout, and the variables of a machine whose cache is empty."""
        home = Path(tempfile.mkdtemp(dir=self.root))
        self.checkout = home / "checkout"
        self.git("clone", self.remote, self.checkout)
        self.git("-C", self.checkout, "remote", "set-url", "origin", self.url)
        return {
            "PATH": f"{self.root}/stubs:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(home),
            "TMPDIR": str(home),
            "IMGBUILD_MIRRORS": str(self.project.mirrors_file),
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.remote}.pushInsteadOf",
            "GIT_CONFIG_VALUE_0": push_url,
            **{k: v for k, v in self.project.env.items() if k.endswith("SAN_OPTIONS")},
        }

    def shell(self, script, env):
        return sh("bash", "-eo", "pipefail", "-c", script, cwd=self.checkout, env=env).stdout


def assignments(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split("=", 1) for line in lines)


class GitHub(Pipeline):
    service, issuer = "github", "https://token.actions.githubusercontent.com"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.context = {"github.actor": USER, "github.token": PASSWORD}

    def run(self, name, ref=MAIN, **env):
        """Returns what the job printed."""
        if name == "update-lock":
            return self._run_job("update-lock.yml", "update", ref, env)
        return self._run_job("image.yml", name, ref, env)

    def _run_job(self, file, name, ref, extra, permissions=None):
        text = (EXAMPLES / "github" / file).read_text().replace("ghcr.io", self.registry.host)
        workflow = yaml.safe_load(text)
        job = workflow["jobs"][name]
        permissions = job.get("permissions", permissions)
        if "uses" in job:
            self.context |= {f"inputs.{k}": v for k, v in self._expand(job["with"]).items()}
            return self._run_job(Path(job["uses"]).name, name, ref, extra, permissions)

        env = self.new_runner(self.url) | self._expand(workflow["env"]) | extra
        files = {key: Path(env["HOME"], key) for key in ("GITHUB_ENV", "GITHUB_OUTPUT")}
        env |= {key: str(path) for key, path in files.items()}
        env |= {"GITHUB_SHA": self.commit, "GITHUB_RUN_ID": "7", "RUNNER_TEMP": env["HOME"]}
        if permissions.get("id-token") == "write":
            env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = self.token(f".github/workflows/{file}", ref)
        printed = ""
        for step in (step for step in job["steps"] if "run" in step):
            added = assignments(files["GITHUB_ENV"]) | self._expand(step.get("env", {}))
            printed += self.shell(step["run"], env | added)
            for key, value in assignments(files["GITHUB_OUTPUT"]).items():
                self.context.setdefault(f"steps.{step.get('id')}.outputs.{key}", value)
        outputs = self._expand(job.get("outputs", {}))
        self.context |= {f"needs.{name}.outputs.{key}": value for key, value in outputs.items()}
        return printed

    def _expand(self, table):
        known = self.context | {f"vars.{name}": value for name, value in self.variables.items()}
        known |= {f"secrets.{name}": value for name, value in self.secrets.items()}
        expression = re.compile(r"\$\{\{ (\S+) \}\}")
        return {key: expression.sub(lambda m: known[m[1]], text) for key, text in table.items()}


class GitLab(Pipeline):
    service, issuer = "gitlab", "https://gitlab.com"

    def run(self, name, ref=MAIN, **extra):
        """Returns what the job printed."""
        config = yaml.safe_load((EXAMPLES / "gitlab/gitlab-ci.yml").read_text())
        job = config[name]
        env = self.new_runner("https://lock-update:secret@gitlab.com/example/images.git")
        self.git("-C", self.checkout, "checkout", "--detach")
        env |= self.variables | extra
        env |= {"CI_REGISTRY_IMAGE": f"{self.registry.host}/example/sandbox"}
        env |= {"CI_REGISTRY_USER": USER, "CI_REGISTRY_PASSWORD": PASSWORD}
        env |= {"CI_SERVER_HOST": "gitlab.com", "CI_PROJECT_PATH": "example/images"}
        env |= {"CI_COMMIT_SHA": self.commit, "CI_PIPELINE_ID": "7"}
        env |= {key: env[value.removeprefix("$")] for key, value in config["variables"].items()}
        env |= dict.fromkeys(job.get("id_tokens", ()), self.token("/.gitlab-ci.yml", ref))
        scopes = {
            "build": {"CACHE_KEY": self.secrets["CACHE_KEY"]},
            "evaluation": {"EVAL_KEY": self.secrets["EVAL_KEY"]},
            "lock-update": {"PUSH_TOKEN": "secret"},
        }
        if "environment" in job:
            env |= scopes[job["environment"]["name"]]
        printed = self.shell("\n".join(config["default"]["before_script"] + job["script"]), env)
        if "artifacts" in job:
            self.variables |= assignments(self.checkout / job["artifacts"]["reports"]["dotenv"])
        return printed

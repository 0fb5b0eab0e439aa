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
EVALUATION = ("test", "attest")  # the jobs that run("evaluate") stands for
# Like the real one, it finds the job's token by itself.
COSIGN = f"""#!/bin/sh
printenv SIGSTORE_ID_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN >"$HOME/token"
exec {sys.executable} -P {sigstore.__file__} "$@" --identity-token="$HOME/token"
"""
# It fails if the job that runs the image's code could sign.
RUN_TESTS = f"""#!/bin/sh
env | grep -E '^(EVAL_KEY|CACHE_KEY|SIGSTORE_ID_TOKEN|ACTIONS_ID_TOKEN_REQUEST_TOKEN)=' && exit 1
echo '{PASSING}' >$2
exit ${{TESTS_STATUS-0}}
"""
# These would change this machine or reach the real service, so they only note their arguments.
STUBS = ("apt-get", "gh", "sudo")


class Pipeline:
    """`project` becomes a repository that is set up as docs/guides/ci.md says."""

    def __init__(self, project, registry, server, downloads):
        self.project, self.registry, self.root = project, registry, project.path.parent
        self.url, self.remote = f"https://{self.service}.com/example/images", self.root / "remote"
        self.secrets, self.artifacts = {}, self.root / "artifacts"
        self._publish_tools(server, downloads)
        for name in STUBS:
            script = f'#!/bin/sh\necho "$@" >>{self.root}/{name}.log\n'
            project.write(f"../stubs/{name}", script).chmod(0o755)
        project.write("ci/run-tests", RUN_TESTS).chmod(0o755)
        project.write("ci/trusted_root.json", json.dumps(sigstore.Sigstore().trusted_root()))
        shutil.copy(project.mirrors_file, project.path / "ci/mirrors.toml")
        shutil.copy(EXAMPLES / self.service / "policy.toml", project.path / "ci")
        for name in ("cache", "eval"):
            project.run("keygen", f"ci/{name}")
            key = project.path / f"ci/{name}.key"
            self.secrets[f"{name.upper()}_KEY"] = key.read_text()
            key.unlink()
        self.git("init", "--initial-branch=main")
        self.git("clone", "--bare", "--config=receive.advertisePushOptions=true", ".", self.remote)
        self.push()

    def push(self):
        """Commits the project's files to main."""
        self.git("add", ".")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        self.git(*author, "commit", "--allow-empty", "-m", "Change")
        self.git("push", self.remote, "main")
        self.commit = self.git("rev-parse", "HEAD").strip()

    def _publish_tools(self, server, folder):
        launcher = File(f'#!/bin/sh\nexec {IMGBUILD} "$@"\n'.encode(), 0o755)
        files = {"imgbuild": make_tar({"/bin/imgbuild": launcher})}
        files["cosign"] = COSIGN.encode()
        setup = (EXAMPLES / "setup").read_text()
        for name, content in files.items():
            (folder / name).write_bytes(content)
            pin = {"url": f"{server.url}/{name}", "sha256": hashlib.sha256(content).hexdigest()}
            for key, value in pin.items():
                setup = re.sub(rf"(?m)^({name}_{key})=.*", rf"\1={value}", setup)
        self.project.write("ci/setup", setup).chmod(0o755)

    def git(self, *words):
        return sh("git", *words, cwd=self.project.path).stdout

    def token(self, subject, ref):
        claims = {"issuer": self.issuer, "subject": f"{self.url}/{subject}@{ref}", "ref": ref}
        return sigstore.token(claims | {"repository": self.url, "commit": self.commit})

    def new_runner(self, push_url):
        """A fresh checkout, and the variables of a machine whose cache is empty."""
        home = Path(tempfile.mkdtemp(dir=self.root))
        self.checkout = home / "checkout"
        self.git("clone", "--branch=main", self.remote, self.checkout)
        self.git("-C", self.checkout, "remote", "set-url", "origin", self.url)
        return {
            "PATH": f"{self.root}/stubs:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(home),
            "TMPDIR": str(home),
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.remote}.pushInsteadOf",
            "GIT_CONFIG_VALUE_0": push_url,
            **{k: v for k, v in self.project.env.items() if k.endswith("SAN_OPTIONS")},
        }

    def upload(self, path):
        shutil.rmtree(self.artifacts, ignore_errors=True)
        shutil.copytree(self.checkout / path, self.artifacts)

    def download(self, path):
        shutil.copytree(self.artifacts, self.checkout / path)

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

    def _run_job(self, file, name, ref, extra):
        text = (EXAMPLES / "github" / file).read_text().replace("ghcr.io", self.registry.host)
        workflow = yaml.safe_load(text)
        job = workflow["jobs"][name]
        if "uses" in job:
            self.context |= {f"inputs.{k}": v for k, v in self._expand(job["with"]).items()}
            called = Path(job["uses"]).name
            return "".join(self._run_job(called, part, ref, extra) for part in EVALUATION)

        env = self.new_runner(self.url) | self._expand(workflow.get("env", {})) | extra
        files = {key: Path(env["HOME"], key) for key in ("GITHUB_ENV", "GITHUB_OUTPUT")}
        env |= {key: str(path) for key, path in files.items()}
        env |= {"GITHUB_SHA": self.commit, "GITHUB_RUN_ID": "7", "RUNNER_TEMP": env["HOME"]}
        if job["permissions"].get("id-token") == "write":
            env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = self.token(f".github/workflows/{file}", ref)
        printed = ""
        for step in job["steps"]:
            if action := re.match(r"actions/(upload|download)-artifact@", step.get("uses", "")):
                getattr(self, action[1])(step["with"]["path"])
            if "run" not in step:
                continue
            added = assignments(files["GITHUB_ENV"]) | self._expand(step.get("env", {}))
            printed += self.shell(step["run"], env | added)
            for key, value in assignments(files["GITHUB_OUTPUT"]).items():
                self.context.setdefault(f"steps.{step.get('id')}.outputs.{key}", value)
        outputs = self._expand(job.get("outputs", {}))
        self.context |= {f"needs.{name}.outputs.{key}": value for key, value in outputs.items()}
        return printed

    def _expand(self, table):
        known = self.context | {f"secrets.{name}": value for name, value in self.secrets.items()}
        expression = re.compile(r"\$\{\{ (\S+) \}\}")
        return {key: expression.sub(lambda m: known[m[1]], text) for key, text in table.items()}


class GitLab(Pipeline):
    service, issuer = "gitlab", "https://gitlab.com"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.variables = {}

    def run(self, name, ref=MAIN, **extra):
        """Returns what the job printed."""
        if name == "evaluate":
            return "".join(self.run(part, ref, **extra) for part in EVALUATION)
        config = yaml.safe_load((EXAMPLES / "gitlab/gitlab-ci.yml").read_text())
        job = config[name]
        env = self.new_runner("https://lock-update:secret@gitlab.com/example/images.git")
        self.git("-C", self.checkout, "checkout", "--detach")
        env |= self.variables | extra
        env |= {"CI_REGISTRY_IMAGE": f"{self.registry.host}/example/sandbox"}
        env |= {"CI_REGISTRY_USER": USER, "CI_REGISTRY_PASSWORD": PASSWORD}
        env |= {"CI_SERVER_HOST": "gitlab.com", "CI_PROJECT_PATH": "example/images"}
        env |= {"CI_COMMIT_SHA": self.commit, "CI_PIPELINE_ID": "7"}
        env |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": f"{self.commit}^"}
        env |= {key: env[value.removeprefix("$")] for key, value in config["variables"].items()}
        env |= dict.fromkeys(job.get("id_tokens", ()), self.token("/.gitlab-ci.yml", ref))
        scopes = {
            "build": {"CACHE_KEY": self.secrets["CACHE_KEY"]},
            "evaluation": {"EVAL_KEY": self.secrets["EVAL_KEY"]},
            "lock-update": {"PUSH_TOKEN": "secret"},
        }
        if "environment" in job:
            env |= scopes[job["environment"]["name"]]
        for needed in job.get("needs", ()):
            for path in config[needed].get("artifacts", {}).get("paths", ()):
                self.download(path)
        printed = self.shell("\n".join(config["default"]["before_script"] + job["script"]), env)
        artifacts = job.get("artifacts", {})
        for path in artifacts.get("paths", ()):
            self.upload(path)
        if "reports" in artifacts:
            self.variables |= assignments(self.checkout / artifacts["reports"]["dotenv"])
        return printed

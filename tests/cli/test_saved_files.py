"""However a person's editor or shell saved a file, it means what the clean one does."""

import hashlib
import json
import re
import shutil

import pytest

from support import audit, conda, npm, python, reports
from support.debian import Archive, recipe
from support.gate import EVALUATION, POLICY, Evidence, pod, pods
from support.keyless import OURS
from support.machine import tool
from support.project import Project
from support.sigstore import job

SAVED = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: b"\xff\xfe" + text.replace("\n", "\r\n").encode("utf-16-le"),
    "trailing blanks": lambda text: (text.replace("\n", " \t\n") + "\n \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}

WHEEL, PACKAGE = python.Wheel("right"), npm.Package("left")
BLOB = hashlib.sha256(b"").hexdigest()
STATEMENT = {
    "_type": "https://in-toto.io/Statement/v1",
    "subject": [{"digest": {"sha256": BLOB}}],
    "predicateType": "https://example.com/review/v1",
    "predicate": {},
}
FILES = {
    "app/Dockerfile": '# café\nFROM scratch\nENV A="é" \\\n  B=2\nCOPY src /src\nCMD ["a"]\n',
    "app/.dockerignore": "**/*.log\n# café\n!src/kept.log\nsrc/café\n",
    **{f"app/src/{name}": "" for name in ("dropped.log", "kept.log", "café")},
    "environment.yml": "# café\ndependencies:\n  - tool=1.0\n",
    "harbor.json": reports.harbor({"café": [1], "b": [0]}),
    "root.json": OURS.trusted_root(),
    "report.xml": '<testsuite>\n<testcase name="é"><failure/></testcase>\n</testsuite>\n',
    "limits.toml": '# café\ntimeout = "5m"\nmemory = "512MiB"\n',
    "policy.toml": f"# café\n{POLICY}",
    "requirements.txt": f"# café\nright==1.0 --hash=sha256:{WHEEL.sha256}\n",
    "pylock.toml": f"""\
lock-version = "1.0"
[[packages]]
name = "right"
version = "1.0"
wheels = [{WHEEL.entry()}]
""",
    "uv.lock": f"""\
version = 1
[[package]]
name = "app"
source = {{ virtual = "." }}
dependencies = [{{ name = "right" }}]
[[package]]
name = "right"
version = "1.0"
source = {{ registry = "https://mirror.example.com/simple" }}
wheels = [{{ url = "https://mirror.example.com/{WHEEL.filename}", hash = "sha256:{WHEEL.sha256}" }}]
""",
    "package-lock.json": npm.package_lock({"left": PACKAGE}, dependencies={"left": "1"}),
    "osv/record.json": audit.advisory("TEST-1", "Debian:12", "python3", summary="café"),
    "vex.json": {
        "timestamp": "2024-01-01T00:00:00Z",
        "statements": [
            {
                "vulnerability": {"name": "TEST-1"},
                "products": [{"@id": "pkg:deb/debian/python3"}],
                "status": "fixed",
            }
        ],
    },
    "spdx.json": audit.spdx(audit.package("pypi", "café", "1.0")),
    "cdx.json": audit.cyclonedx(audit.package("pypi", "café", "1.0")),
}


def builds(name):
    return lambda project: project.run(name, "-o", "again").stdout


def attests(*flags, report="report.xml"):
    def claims(project):
        project.run("app.toml", "-o", "fresh")
        words = ["--key=eval.key", f"--evaluation={report}", "--harness=bench@1", *flags]
        project.run("attest", "fresh", *words)
        signed = Evidence(project.path / "fresh/evidence", project.path).statement(EVALUATION)[
            "predicate"
        ]
        shutil.rmtree(project.path / "fresh")
        return [signed.get(key) for key in ("result", "failedTests", "counts", "score", "limits")]

    return claims


def prints(command, *keys):
    def result(project):
        printed = project.json(*command.split())
        return [printed[key] for key in keys] or printed

    return result


# For each file, a use that fails or differs if it is misread.
USES = {
    "app.toml": builds("app.toml"),
    "app.lock": builds("app.toml"),
    "requirements.txt": builds("with-requirements.txt.toml"),
    "pylock.toml": builds("with-pylock.toml.toml"),
    "uv.lock": builds("with-uv.lock.toml"),
    "package-lock.json": builds("with-npm.toml"),
    "environment.yml": builds("with-conda.toml"),
    "app/Dockerfile": builds("app/Dockerfile"),
    "app/.dockerignore": builds("app/Dockerfile"),
    "harbor.json": attests(report="harbor.json"),
    "root.json": prints(
        f"verify-blob sha256:{BLOB} --bundle bundle.json --trusted-root root.json"
        " --certificate-identity-regexp ^https --certificate-oidc-issuer-regexp ^https"
    ),
    "mirrors.toml": prints("mirrors --mirrors mirrors.toml"),
    "policy.toml": prints("verify out --policy policy.toml"),
    "build.pub": prints("verify out --key build.pub"),
    "pods.json": prints("verify out --policy policy.toml --deployed pods.json"),
    "references.txt": prints("verify out --policy policy.toml --deployed references.txt"),
    "eval.key": attests(),
    "report.xml": attests(),
    "limits.toml": attests("--limits=limits.toml"),
    "run.json": attests("--limits=run.json"),
    "spdx.json": prints("diff out spdx.json", "added"),
    "cdx.json": prints("diff out cdx.json", "added"),
    "osv/record.json": prints("scan out --db osv", "findings"),
    "vex.json": prints("scan out --db osv --vex vex.json", "suppressed"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory, signer):
    """A project in which every file is clean UTF-8, beneath a path with a space and an accent."""
    folder = tmp_path_factory.mktemp("saved") / "my projéct"
    project, archive = Project(folder), Archive(folder / "archive", signer)
    archive.publish(*python.python_debs())
    python.Index(folder / "pypi").publish(WHEEL)
    project.write(folder / "npm" / PACKAGE.path, PACKAGE.content)
    project.approve("debian", archive.url, keyring=signer.keyring)
    conda.Channel(folder / "conda").publish(conda.Package("tool"), conda.Package("tool", "2.0"))
    for name in ("pypi", "npm", "conda"):
        project.approve(name, str(folder / name))
    for name in ("build", "eval"):
        project.run("keygen", name)

    motd = '[[file]]\npath = "/étc/my motd"\ntext = "café"'
    project.write("app.toml", recipe("python3", apt="scripts = false", rest=motd))
    digest = project.json("app.toml", "-o", "out", "--key", "build.key")["digest"]
    passed = ["--evaluation=app.lock", "--result=passed", "--harness=bench@2.0"]
    project.run("attest", "out", "--key=eval.key", *passed)
    for name, content in {
        **FILES,
        "mirrors.toml": project.mirrors_file.read_text(),
        "pods.json": json.loads(pods(pod(f"app@{digest}"))),
        "run.json": {"manifest": digest, "runtime": {"name": "runc"}, "limits": {"timeout_ms": 9}},
        "references.txt": f"app@{digest}\n",
        "bundle.json": OURS.bundle(STATEMENT, job("build")),
        "with-conda.toml": '[image]\nname = "a"\n[conda]\nlockfile = "environment.yml"\n',
        "with-npm.toml": npm.recipe(),
    }.items():
        is_text = isinstance(content, str)
        project.write(
            name, content if is_text else json.dumps(content, indent=1, ensure_ascii=False)
        )
    for name in ("requirements.txt", "pylock.toml", "uv.lock"):
        settings = f'lockfile = "{name}"\nbytecode = false'
        project.write(f"with-{name}.toml", python.recipe(python=settings))
    for path in project.path.glob("with-*.toml"):
        if "conda" not in path.name or shutil.which("micromamba"):
            project.run("lock", path.name)
    return project


@pytest.mark.parametrize("name", USES)
def test_it_reads_as_the_clean_file_does(clean, tmp_path, name):
    if name == "environment.yml":
        tool("micromamba")
    project = Project(tmp_path / "a copy é")
    project.env = clean.env
    shutil.copytree(clean.path, project.path, dirs_exist_ok=True)
    text, expected = (project.path / name).read_text(), USES[name](project)
    locks = {lock: lock.read_bytes() for lock in project.path.glob("*.lock") if lock.name != name}
    for way, save in SAVED.items():
        project.write(name, save(text))
        assert USES[name](project) == expected, way
        if way in ("notepad", "powershell"):  # the others are edits, which a lock may follow
            assert {lock: lock.read_bytes() for lock in locks} == locks, way

    project.write(name, f"{text}\ncafé".encode("latin-1", "replace"))
    with pytest.raises(
        AssertionError, match=rf"exit 3(?s:.*){re.escape(name.split('/')[-1])}: .*line"
    ):
        USES[name](project)


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"statements": [],\n}', "line 2: a comma after the last item"),
        ('// reviewed\n{"statements": []}', "line 1: JSON has no comments"),
    ],
)
def test_json_written_like_javascript_is_explained(clean, tmp_path, text, cause):
    vex = clean.write(tmp_path / "vex.json", text)
    assert cause in clean.run("scan", "out", "--db", "osv", "--vex", vex, status=3).stderr


@pytest.mark.parametrize(
    "line, spellings",
    [
        ("[contract]\nmemory = {}", ['"512MiB"', '"512m"', '"512Mi"', '"512 MiB"', '"0.5G"']),
        ("[contract]\ntimeout = {}", ['"90m"', '"1h30m"', '"1.5 hours"', '"5400s"']),
        ("[contract]\ncpus = {}", ["0.5", '"0.5"', '"500m"']),
        ('[[file]]\npath = "/x"\ntext = ""\nmode = {}', ['"0640"', '"640"', "0o640"]),
        ("platforms = [{}]", ['"linux/amd64"', '"amd64"', '"x86_64"', '"Linux/x86-64"']),
        ("platforms = [{}]", ['"linux/arm64"', '"arm64"', '"aarch64"', '"linux/arm64/v8"']),
    ],
)
def test_the_usual_spellings_of_a_value_build_one_image(project, line, spellings):
    start = '[image]\nname = "app"\n'
    digests = {project.build(start + line.format(spelling)).digest for spelling in spellings}
    assert len(digests) == 1

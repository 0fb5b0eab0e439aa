"""Ordinary mistakes with Dockerfiles, recording, stages, conda, keyless signing, scores and fleets.

Each gets one message, with its cause and the next step, and its exit status.
"""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from support import conda, npm, python, reports
from support.debian import Archive
from support.gate import KEYS
from support.keyless import OURS, POLICY
from support.machine import needs_root
from support.mistakes import INPUT, REJECTED, STEP, UNAVAILABLE, USAGE, Mistake, expect, in_recipe
from support.project import Project
from support.recording import SITE
from support.server import Server
from support.sigstore import install_cosign

TINY = "FROM tiny:1\n"
STAGES = f"FROM tiny:1 AS builder\n{TINY}"
IMAGE = '[image]\nname = "new"\n'
AGENT = '[[user]]\nname = "agent"\nuid = 1000\n'
CONDA = f'{IMAGE}[conda]\nbytecode = false\nlockfile = "tools.txt"\n'
TOOL, LEFT = conda.Package("tool"), npm.Package("left")
ATTEST = "attest out/app --key eval.key --harness bench@2.0 --evaluation"
SIGNED = "app.toml --key build.key"
IDENTITY = "verify out/app --certificate-identity a@example.com"
ISSUED = f"{IDENTITY} --certificate-oidc-issuer https://ci.example.com"
ADMISSION = "release admission --plain-http --policy"


def in_dockerfile(text, cause, next_step, status=INPUT, flags=""):
    return Mistake(f"Dockerfile {flags}", status, cause, next_step, {"Dockerfile": text})


def in_flags(flags, cause, next_step, status=USAGE):
    return in_dockerfile(TINY, cause, next_step, status, flags)


def in_policy(text, cause, next_step):
    return Mistake("verify out/app --policy new.toml", INPUT, cause, next_step, {"new.toml": text})


def in_environment(text, cause, next_step):
    files = {"new.toml": CONDA.replace("tools.txt", "environment.yml"), "environment.yml": text}
    return Mistake("new.toml", INPUT, cause, next_step, files)


def project_recipe(settings, rest=""):
    return python.recipe(python=settings, rest=rest, debs=["base-files"])


DOCKERFILES = {
    "a misspelt instruction": in_dockerfile(f"{TINY}RNU true", ':2: "RNU" is not', '"RUN"'),
    "a lost backslash": in_dockerfile(f"{TINY}RUN a\n && b", '"&&" is not', "end that line with"),
    "FROM comes too late": in_dockerfile(f"ENV A=1\n{TINY}", "before the first FROM", "move it"),
    "a tag that is not there": in_dockerfile("FROM tiny:9", "no image named 9", '"tiny:9"'),
    "an unapproved registry": in_dockerfile("FROM a.example.com/b", "no approved", "mirrors add"),
    "a misspelt stage": in_dockerfile(
        f"{STAGES}COPY --from=biulder a b", "biulder", 'stage "builder"'
    ),
    "a later stage": in_dockerfile(
        "FROM tiny:1 AS a\nCOPY --from=b x y\nFROM a AS b", "does not come before", "move it"
    ),
    "a path that a stage lacks": in_dockerfile(
        f"{STAGES}COPY --from=builder app /", "no /app", "WORKDIR"
    ),
    "a source above the context": in_dockerfile(f"{TINY}COPY ../x /", "no ../x", "a wider one"),
    "an ignored source": Mistake(
        "Dockerfile",
        INPUT,
        "no app.toml",
        ".dockerignore",
        {"Dockerfile": f"{TINY}COPY app.toml /", ".dockerignore": "*.toml"},
    ),
    "a target that is not there": in_dockerfile(
        STAGES, 'no stage "prod"', "builder", flags="--target prod"
    ),
    "capitals in a tag": in_flags("-t MyApp", '"MyApp" cannot', "lowercase", INPUT),
    "a flag of Docker's": in_flags("--rm", "no flag --rm", "leave it out"),
    "an exporter of buildx": in_flags("-o type=docker", "takes a folder", "imgbuild export"),
    "no context": Mistake("build -f Dockerfile", USAGE, "needs", "build .`", {"Dockerfile": TINY}),
    "no Dockerfile": Mistake(
        "dockerfile", INPUT, "does not exist", '"Dockerfile"', {"Dockerfile": TINY}
    ),
    "a folder as the command": Mistake("locked", USAGE, "is neither", "imgbuild build locked"),
    "a Compose file": Mistake(
        "compose.yaml", INPUT, "Compose", "each service", {"compose.yaml": ""}
    ),
    "running a Dockerfile": Mistake("inspect locked/Dockerfile", INPUT, "not an image", "build it"),
    "approving a Dockerfile": Mistake(
        "mirrors approve locked/Dockerfile", USAGE, "not a lock", ".lock"
    ),
    "an argument for a recipe": Mistake(
        "app.toml --build-arg A=1", USAGE, "for Dockerfiles", "alone"
    ),
}

STEPS = {
    "a failing command": in_dockerfile(
        f"{TINY}RUN pyhton", "pyhton: not found", "--shell-on-failure", STEP
    ),
    "an unknown user": in_dockerfile(f"{TINY}USER app\nRUN true", 'no user "app"', "useradd"),
    "no shell": in_dockerfile("FROM scratch\nRUN true", "/bin/sh", "FROM an image", STEP),
    "no secret": in_dockerfile(
        f"{TINY}RUN --mount=type=secret,id=a,required id", '"a" is required', "--secret id=a"
    ),
    "an unapproved server": in_dockerfile(
        f"{TINY}RUN wget http://other.example.com/a", "not approved", "mirrors add", REJECTED
    ),
    "another port": in_dockerfile(
        f"{TINY}RUN wget -q {SITE}:8080/a 2>&-", "status 1", f"mirrors add NAME {SITE}:8080", STEP
    ),
    "FTP": in_dockerfile(f"{TINY}RUN wget ftp://files.example.com/a", "refused", "https://", STEP),
    "a download without a network": in_dockerfile(
        f"{TINY}RUN --network=none wget {SITE}/a", "bad address", "remove that flag", STEP
    ),
    "an upload": in_dockerfile(f"{TINY}RUN wget --post-data=a {SITE}/a", "405", "only GET", STEP),
    "a misspelt URL": in_dockerfile(
        f"{TINY}ADD {SITE}/b /", "answered 404", "check the URL", UNAVAILABLE
    ),
    "a wrong checksum": in_dockerfile(
        f"{TINY}ADD --checksum=sha256:{'a' * 64} {SITE}/a /", "expected", "publisher", REJECTED
    ),
    "an edited step": Mistake(
        "locked/Dockerfile --locked",
        INPUT,
        'Dockerfile:2: "RUN true" has changed',
        "lock locked/Dockerfile",
        {"locked/Dockerfile": f"{TINY}RUN true"},
    ),
    "a version that the locked index lacks": Mistake(
        "locked/Dockerfile",
        INPUT,
        "version that is not in the lock",
        "lock locked/Dockerfile",
        {"locked/wanted": "2.0"},
    ),
}

RECIPES = {
    "extends beneath a table": in_recipe(f'{IMAGE}extends = "app.toml"', "in [image]", "the top"),
    "a misspelt parent": in_recipe(
        f'extends = "ap.toml"\n{IMAGE}', "ap.toml does not", '"app.toml"'
    ),
    "a Dockerfile as the base": in_recipe(
        f'{IMAGE}[base]\nrecipe = "locked/Dockerfile"', "only a recipe", "--push"
    ),
    "a list of stages": in_recipe(
        f'{IMAGE}[[stage]]\nname = "a"', "[stage.NAME]", "single brackets"
    ),
    "a misspelt base stage": in_recipe(
        f'{IMAGE}[base]\nstage = "tool"\n[stage.tools]', 'no stage "tool"', '"tools"'
    ),
    "a channel in a spec": in_recipe(
        f'{IMAGE}[conda]\npackages = ["bioconda::a"]', "bioconda::a", '"mirrors"'
    ),
    "pip's packages for conda": in_environment(
        "dependencies: [tool, {pip: [six]}]", "six for pip", "[python]"
    ),
    "tabs in YAML": in_environment("dependencies:\n\t- tool\n", "environment.yml:2:1", "not tabs"),
    "yarn's lock": Mistake(
        "new.toml",
        INPUT,
        "yarn.lock",
        "package-lock.json",
        {"new.toml": f'{IMAGE}[npm]\nlockfile = "yarn.lock"', "yarn.lock": "# v1"},
    ),
    "a project on the host": in_recipe(
        project_recipe('editable = ["."]'), "not a folder of the image", "[[file]]"
    ),
    "a project that was not copied": in_recipe(
        project_recipe('editable = ["/app"]'), "no such folder", "[[git]]"
    ),
    "a folder that is no project": in_recipe(
        project_recipe('projects = ["/app"]', '[[file]]\npath = "/app/a.py"\ntext = ""'),
        "neither a pyproject.toml",
        "name the folder",
    ),
    "a bare git URL": in_recipe(
        python.recipe("git+https://forge.example.com/a"), "by itself", "NAME @ URL"
    ),
}

# Each is refused before its table's packages are installed.
EARLY = {
    "an npm script": in_recipe(npm.recipe(npm='scripts = ["lfet"]'), '"lfet"', '"left"'),
    "a conda script": in_recipe(f'{CONDA}scripts = ["tol"]', '"tol"', '"tool"'),
    "a misspelt owner": in_recipe(
        npm.recipe(npm=f'owner = "agnet"\n{AGENT}'), '"agnet"', '"agent"'
    ),
    "an undeclared owner": in_recipe(f'{CONDA}owner = "agent"', 'no user "agent"', "[[user]]"),
}

EVIDENCE = {
    "verifying with keyless": Mistake(
        "verify out/app --key keyless", USAGE, "no public key", "--certificate-identity"
    ),
    "an identity without an issuer": Mistake(
        IDENTITY, USAGE, "--certificate-oidc-issuer", "issuer"
    ),
    "an identity without a root": Mistake(ISSUED, USAGE, "--trusted-root", "cosign trusted-root"),
    "a key as the root": Mistake(
        f"{ISSUED} --trusted-root build.pub", INPUT, "invalid JSON", "cosign trusted-root"
    ),
    "an unset token": Mistake(
        "app.toml --key keyless --identity-token env:UNSET", INPUT, "UNSET holds no", "audience"
    ),
    "a policy without a root": in_policy(
        POLICY.replace("trusted_root", "#"), "needs trusted_root", "cosign"
    ),
    "single brackets": in_policy(
        POLICY.replace("[[identity]]", "[identity]", 1), "single brackets", "[[file]]"
    ),
    "an unquoted harness": in_policy(
        f"{KEYS}[evaluation.require.bench@2.0]", "needs quotes", '"bench@2.0"'
    ),
    "too few evaluators": in_policy(f"{KEYS}[evaluation]\napprovals = 2", "2 approvals", "[keys]"),
    "a score beside a report": Mistake(
        f"{ATTEST} result.json --score 0.9 --tests 5", USAGE, "overrule", "leave out"
    ),
    "a misspelt metric": Mistake(f"{ATTEST} result.json --metric acc", USAGE, "metric", "reward"),
    "half a report": Mistake(
        f"{ATTEST} r", INPUT, "cut short", "--result failed", {"r": reports.scoring("a")[:-20]}
    ),
}

FLEETS = {
    "a cache without a key": Mistake(
        "app.toml --cache-to HUB/cache", USAGE, "needs a key", "--key"
    ),
    "a tag on the cache": Mistake(
        f"{SIGNED} --cache-from HUB/cache:1", USAGE, "names an image", "leave out the tag"
    ),
    "buildx's cache": Mistake(
        f"{SIGNED} --cache-to type=gha", USAGE, "takes a repository", "team/cache"
    ),
    "a folder as the cache": Mistake(
        f"{SIGNED} --cache-to ./cache", USAGE, "is a folder", "--cache names"
    ),
    "a key without a cache": Mistake(
        "app.toml --cache-key build.pub", USAGE, "only with", "--cache-from"
    ),
    "shards counted from 1": Mistake("app.toml --shard 3/3", USAGE, '"3/3"', "0/3 to 2/3"),
    "one name to push to": Mistake("app.toml new.toml --push HUB/a", USAGE, "one image", "slash"),
    "one tag for two": Mistake("app.toml new.toml -t a", USAGE, "one image", "leave it out"),
    "a channel without a tag": Mistake(
        f"{ADMISSION} release.toml HUB/app", INPUT, "not a channel", ":stable"
    ),
    "nothing released": Mistake(
        f"{ADMISSION} release.toml HUB/app:stable", REJECTED, "no history", "promote"
    ),
    "no release key": Mistake(
        f"{ADMISSION} new.toml HUB/app:stable",
        INPUT,
        "no release key",
        "[keys]",
        {"new.toml": KEYS},
    ),
}

MISTAKES = DOCKERFILES | RECIPES | EVIDENCE | FLEETS

# Like pip, it reads a project's page and asks for nothing more if that lacks the version.
INSTALL = f"""\
{TINY}COPY wanted /
RUN wget -qO page {SITE}/simple/right/ && file=right-$(cat wanted)-py3-none-any.whl && \\
    case $(cat page) in *$file*) wget -q {SITE}/simple/files/$file ;; \\
    *) echo ERROR: No matching distribution found for right; exit 1 ;; esac
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory, signer, hub):
    folder = tmp_path_factory.mktemp("mistakes")
    project, archive = Project(folder), Archive(folder / "archive", signer)
    archive.publish(*python.python_debs()[:2])
    index = python.Index(folder / "site/simple")
    index.publish(python.Wheel("right"), python.Wheel("right", "2.0"))
    conda.Channel(folder / "conda").publish(TOOL)
    for name, content in {
        folder / "npm" / LEFT.path: LEFT.content,
        folder / "site/a": "a",
        "app.toml": '[image]\nname = "app"\n',
        "locked/Dockerfile": INSTALL,
        "locked/wanted": "1.0",
        "package-lock.json": npm.package_lock({"left": LEFT}, dependencies={"left": "1"}),
        "release.toml": f'{KEYS}release = ["release.pub"]\n',
        "result.json": reports.scoring("a"),
        "root.json": json.dumps(OURS.trusted_root()),
        "tools.txt": conda.explicit_list(TOOL),
    }.items():
        project.write(name, content)
    for name in ("build", "eval", "release"):
        project.run("keygen", name)
    with closing(Server(folder)) as server:
        project.approve("debian", archive.url, keyring=signer.keyring)
        project.approve("pypi", index.url)
        project.approve("files", f"{server.url}/site", replaces=[SITE])
        project.approve("images", hub.url, replaces=["docker.io"])
        for name in ("conda", "npm"):
            project.approve(name, f"{server.url}/{name}")
        project.run(*SIGNED.split())
        yield project


@pytest.fixture
def user(project, template):
    shutil.copytree(template.path, project.path, dirs_exist_ok=True)
    shutil.copy(template.mirrors_file, project.mirrors_file)
    install_cosign(project)
    return project


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake(user, hub, name):
    mistake = MISTAKES[name]
    expect(user, replace(mistake, command=mistake.command.replace("HUB", hub.host)))


@needs_root
@pytest.mark.parametrize("name", STEPS)
def test_a_mistake_in_a_step(user, name):
    if STEPS[name].command.startswith("locked/"):
        user.run("lock", "locked/Dockerfile")
    expect(user, STEPS[name])


@pytest.mark.parametrize("name", EARLY)
def test_a_mistake_that_needs_no_install(user, name):
    expect(user, EARLY[name])
    timings = user.run("new.toml", "--timings", status=INPUT).stderr.splitlines()
    assert not [line for line in timings if line.endswith(("s  npm", "s  conda"))]
    if "script" in name:
        user.run("lock", "new.toml", status=INPUT)


def test_an_owner_may_come_from_a_file_and_resemble_a_declared_user(user):
    passwd = '[[file]]\npath = "/etc/passwd"\ntext = "agents:x:7:7::/:/bin/sh\\n"\n'
    image = user.build(npm.recipe(npm=f'owner = "agents"\n{AGENT}{passwd}'), output="new")
    assert {entry.uid for path, entry in image.files.items() if "/left/" in path} == {7}


@needs_root
def test_a_lock_without_its_folder(user):
    user.run("lock", "locked/Dockerfile")
    shutil.rmtree(user.path / "locked/Dockerfile.lock.d")
    cause = "its folder locked/Dockerfile.lock.d, which is committed with it, does not exist"
    expect(user, Mistake("locked/Dockerfile --locked", INPUT, cause, "commit the result"))


def test_what_may_be_meant_is_only_warned_of(user):
    user.write("Dockerfile", f"{TINY}COPY app.toml root.json /x")
    said = user.run("Dockerfile", "--cache", "registry.example.com/cache").stderr
    assert "Dockerfile:2: each source replaced the one before; for a folder, write /x/" in said
    assert "for a registry, use --cache-from and --cache-to" in said

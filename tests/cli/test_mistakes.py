"""Each ordinary mistake gets one message, with its cause and the next step, and its exit status."""

import os
import shutil
import socket

import pytest

from support import python
from support.debian import Archive, Deb, recipe
from support.faults import answer
from support.gate import PASSING, POLICY
from support.machine import needs_root, tool
from support.mistakes import (
    INPUT,
    MACHINE,
    REJECTED,
    STEP,
    UNAVAILABLE,
    USAGE,
    Mistake,
    expect,
    in_recipe,
)
from support.project import Project

UNPACK_ONLY = "essential = false\nscripts = false"
APP = recipe("hello", apt=UNPACK_ONLY, name="app")
IMAGE = '[image]\nname = "new"\n'
FILE = IMAGE + '[[file]]\npath = "/x"\n'
DOWNLOAD = IMAGE + '[[download]]\nto = "/x"\n'
VERIFY = "verify out/app --policy policy.toml"


def in_policy(old, new, cause, next_step):
    return Mistake(VERIFY, INPUT, cause, next_step, {"policy.toml": POLICY.replace(old, new)})


MISTAKES = {
    "a misspelt command": Mistake("verfy out/app", USAGE, '"verfy" is neither', '"verify"'),
    "half a command": Mistake("promote out/app", USAGE, '"promote" is', '"release promote"'),
    "another tool's subcommand": Mistake("cache clean", USAGE, '"clean"', "gc, limit, verify"),
    "a misspelt flag": Mistake("app.toml --lokced", USAGE, "no flag --lokced", '"--locked"'),
    "a pasted dash": Mistake("app.toml –locked", USAGE, "typographic dash", "two hyphens"),
    "a missing operand": Mistake("diff out/app", USAGE, "needs A B", "diff --help"),
    "a command without --": Mistake("run out/app ls -l", 125, "no flag -l", "go after --"),
    "a file for init": Mistake("init new.toml", USAGE, "takes a folder", "rename recipe.toml"),
    "a recipe without .toml": Mistake("app", USAGE, '"app" is neither', '"app.toml"'),
    "a misspelt recipe": Mistake("apq.toml", INPUT, "apq.toml does not exist", '"app.toml"'),
    "a misspelt key": in_recipe(IMAGE + "lyers = 3", 'new.toml:3:1: unknown key "lyers"', "layers"),
    "a misspelt table": in_recipe(IMAGE + "[atp]", 'unknown key "atp"', '"apt"'),
    "a Dockerfile": in_recipe("FROM debian:12\n", "is a Dockerfile", "--file"),
    "YAML": in_recipe("image:\n  name: new\n", 'not ":"', "not YAML"),
    "curly quotes": in_recipe("[image]\nname = “new”", "2:8: this is a curly quote", "plain"),
    "a no-break space": in_recipe('[image]\nname\u00a0= "new"', "no-break space", "plain"),
    "CR for line ends": in_recipe(IMAGE.replace("\n", "\r"), "CR alone", "LF or CRLF"),
    "a pasted fence": in_recipe(f"```toml\n{IMAGE}```", "Markdown fence", "between"),
    "a Windows path": in_recipe(FILE + r'source = "src\main"', "backslash", "single quotes"),
    "a decimal mode": in_recipe(FILE + 'text = ""\nmode = 755', "755 is ambiguous", '"0755"'),
    "a mode with a bare zero": in_recipe(FILE + "mode = 0644", "start with 0", '"0644"'),
    "a tag in the name": in_recipe('[image]\nname = "new:1"', "cannot name", 'goes in "version"'),
    "an undeclared user": in_recipe(IMAGE + 'user = "agent"', 'no user "agent"', "[[user]]"),
    "a missing local file": in_recipe(FILE + 'source = "reprot.xml"', "cannot find", "report.xml"),
    "a wildcard": in_recipe(FILE + 'source = "*.xml"', 'cannot find "*.xml"', "not expanded"),
    "a copied secret": in_recipe(FILE + 'source = "build.key"', "private key", "runs", REJECTED),
    "a misspelt package": in_recipe(recipe("helo"), 'no package "helo"', '"hello"'),
    "a version that is gone": in_recipe(recipe("hello=0.9"), "version 0.9", "on offer: 1.0"),
    "a misspelt suite": in_recipe(IMAGE + '[apt]\nsuite = "tset"', 'no suite "tset"', "name"),
    "a misspelt wheel": in_recipe(python.recipe("rihgt"), "rihgt was not found", "spelling"),
    "wheels without Python": in_recipe(
        IMAGE + '[python]\npackages = ["right"]', "needs an interpreter", 'add "python3"'
    ),
    "a misspelt mirror": in_recipe(
        recipe(apt='mirror = "debain"'), '"debain" is not approved', 'did you mean "debian"'
    ),
    "a URL for a mirror": in_recipe(
        recipe(apt='mirror = "https://mirror.example.com"'), "not approved", "never a URL"
    ),
    "a misspelt download": in_recipe(
        DOWNLOAD + 'mirror = "pypi"\npath = "kti"', "kti: not found", "spelling", UNAVAILABLE
    ),
    "a wrong checksum": in_recipe(
        DOWNLOAD + f'mirror = "pypi"\npath = "right/index.html"\nsha256 = "{"a" * 64}"',
        "expected sha256:aaa",
        "publisher",
        REJECTED,
    ),
    "no lock": Mistake(
        "new.toml --locked", INPUT, "does not exist", "lock new.toml", {"new.toml": APP}
    ),
    "a stale lock": Mistake(
        "app.toml --key build.key",
        INPUT,
        'app.lock is stale: [apt] now has "package python3"',
        "imgbuild lock app.toml",
        {"app.toml": APP.replace('"hello"', '"hello", "python3"')},
    ),
    "a conflict in the lock": Mistake(
        "app.toml",
        INPUT,
        "app.lock:2:1: the file has a merge conflict",
        "restore the lock",
        {"app.lock": "format = 1\n<<<<<<< HEAD\nepoch = 1\n=======\nepoch = 2\n>>>>>>> main\n"},
    ),
    "a missing tool": Mistake(
        "export out/app --format erofs -o disk",
        MACHINE,
        "mkfs.erofs is not installed",
        "erofs-utils",
        env={"PATH": "/nonexistent"},
    ),
    "someone's folder as the output": Mistake("app.toml -o .", MACHINE, "did not write it", "-o"),
    "a key without .key": Mistake("app.toml --key build", INPUT, "does not exist", '"build.key"'),
    "an unset key": Mistake("app.toml --key env:UNSET", INPUT, "UNSET is empty", "export it"),
    "signing with the public key": Mistake("app.toml --key build.pub", INPUT, "public", "NAME.key"),
    "an SSH key": Mistake(
        "app.toml --key id", INPUT, "SSH", "keygen", {"id": "-----BEGIN OPENSSH PRIVATE KEY-----\n"}
    ),
    "verifying with the private key": Mistake(
        "verify out/app --key build.key", INPUT, "is a private key", "NAME.pub"
    ),
    "a key for a policy": Mistake("verify out/app --policy build.pub", INPUT, "PEM key", "--key"),
    "an empty path": Mistake(
        "mirrors --mirrors m.toml",
        INPUT,
        '"ca_file" is empty',
        "name a file",
        {"m.toml": 'ca_file = ""'},
    ),
    "a misspelt role": in_policy("evaluator", "evaluater", '"evaluater"', '"evaluator"'),
    "a misspelt key file": in_policy("build.pub", "biuld.pub", "does not exist", '"build.pub"'),
    "an age without a unit": in_policy("90d", "90", '"90" is not a duration', '"30d"'),
    "the folder above the image": Mistake("inspect out", INPUT, "not an image", '"out/app"'),
    "an image that is not there": Mistake("inspect debian:12", INPUT, "not an image", "registry"),
    "a push without a registry": Mistake("push out/app app:1", INPUT, "no registry", "its host"),
    "kubectl's table": Mistake(
        f"{VERIFY} --deployed pods",
        INPUT,
        "this is a table",
        "-o json",
        {"pods": "NAME    READY   STATUS\nweb-1   1/1     Running\n"},
    ),
    "a report of unknown result": Mistake(
        "attest out/app --key eval.key --evaluation app.toml --harness bench@2.0",
        USAGE,
        "neither JUnit XML nor a known harness",
        "--result passed",
    ),
    "nested limits": Mistake(
        "attest out/app --key eval.key --evaluation report.xml --harness b@1 --limits limits.json",
        INPUT,
        "nor a flat object",
        '{"timeout": "5m"}',
        {"limits.json": '{"limits": {"timeout": "5m"}}'},
    ),
    "a missing database": Mistake("scan out/app --db osv", INPUT, "does not exist", "all.zip"),
}

STEP_MISTAKES = {
    "a line of shell in a list": (recipe(), '["ls -l"]', 'no program "ls -l"', "its own string"),
    "no shell": (IMAGE, '"ls"', "cannot start the program /bin/sh", "needs a shell"),
    "a download": (recipe(), '"echo bad address; exit 7"', "with status 7", "network = true"),
}


@pytest.fixture(scope="module")
def template(tmp_path_factory, signer):
    folder = tmp_path_factory.mktemp("mistakes")
    project, archive = Project(folder), Archive(folder / "archive", signer)
    archive.publish(Deb("hello", files={"/hello": "hello"}), *python.python_debs()[:2])
    index = python.Index(folder / "index")
    index.publish(python.Wheel("right"))
    project.approve("debian", archive.url, keyring=signer.keyring)
    project.approve("pypi", index.url)
    for name, text in {"app.toml": APP, "policy.toml": POLICY, "report.xml": PASSING}.items():
        project.write(name, text)
    for name in ("build", "eval"):
        project.run("keygen", name)
    project.run("app.toml", "--key", "build.key")
    return project


@pytest.fixture
def user(project, template):
    """They have keys and a policy, and have built app.toml into out/app."""
    shutil.copytree(template.path, project.path, dirs_exist_ok=True)
    for name, settings in template.mirrors.items():
        project.approve(name, **settings)
    return project


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake(user, name):
    if name == "a misspelt wheel":
        tool("uv")
    if name == "a missing tool" and os.geteuid():
        pytest.skip("needs root, or newuidmap would be the first tool that is missing")
    expect(user, MISTAKES[name])


@needs_root
@pytest.mark.parametrize("name", STEP_MISTAKES)
def test_a_mistake_in_a_step(user, name):
    start, command, cause, next_step = STEP_MISTAKES[name]
    step = f'[[run]]\nname = "step"\ncommand = {command}'
    expect(user, in_recipe(start + step, cause, next_step, STEP))


@pytest.mark.parametrize("command", ["app.toml", "lock app.toml --update"])
def test_a_mirror_that_is_down(user, serve, command):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        user.approve("debian", "http://{}:{}".format(*not_listening.getsockname()), retries=0)
        expect(user, Mistake(command, UNAVAILABLE, "connect", "try again later"))

    overloaded = serve(user.path)
    overloaded.intercept = answer(503)
    user.approve("debian", overloaded.url, retries=0)
    expect(user, Mistake(command, UNAVAILABLE, "answered 503", "try again later"))

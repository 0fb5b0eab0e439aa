"""ADD of a git repository."""

import shutil

import pytest

from support.forge import GIT_ENV, Repository
from support.machine import sh
from support.recording import SECURE_SITE

URL = f"{SECURE_SITE}/team/app.git"


@pytest.fixture
def app(site):
    """Its tag v1 has a submodule, which has one too. main is one commit further."""
    inner = Repository(site.path / "inner.git").commit({"i": "inner"})
    modules = '[submodule "m"]\npath = {}\nurl = {}\n'.format
    library = Repository(site.path / "team/library.git")
    pinned = library.commit(
        {"in": ("160000", inner), ".gitmodules": modules("in", f"{SECURE_SITE}/inner.git")}
    )
    library.commit({"later": ""})
    app = Repository(site.path / "team/app.git")
    app.first = app.commit(
        {
            "src/run": ("100755", "one"),
            "src/link": ("120000", "run"),
            "lib": ("160000", pinned),
            ".gitmodules": modules("lib", "../library.git"),
        }
    )
    app.git("tag", "-a", "-m", "first", "v1", app.first)
    app.last = app.commit({"src/run": "two"})
    return app


def test_a_ref_a_folder_and_submodules_are_taken_as_in_docker(docker, app):
    files = docker.build(
        f"""\
        FROM scratch
        ARG REF=v1
        ADD {URL} /head
        ADD --checksum={app.first[:8]} {URL}#$REF /tag
        ADD --chown=5 {URL}#{app.first}:src /folder
        ADD {URL}?tag=v1&submodules=false /bare
        """
    ).files
    assert files["/head/src/run"].text == "two"
    assert files["/tag/lib/in/i"].text == "inner" and "/tag/lib/later" not in files
    assert (files["/folder/run"].mode, files["/folder/run"].uid) == (0o755, 5)
    assert "/folder/link" in files
    assert "/bare/lib" in files and "/bare/lib/in" not in files
    assert not [path for path in files if path.endswith("/.git")]


def test_the_commit_stays_until_it_is_updated(docker, project, app):
    first = docker.build(f"FROM scratch\nADD --keep-git-dir {URL}#main /\n")
    (pin,) = [pin for pin in project.lock("Dockerfile.lock")["package"] if "url" in pin]
    assert (pin["name"], pin["commit"], pin["url"]) == ("app", app.last, URL)
    assert app.last in str(first.provenance)
    moved = app.commit({"src/run": "three"})
    app.git("gc", "--aggressive")
    shutil.rmtree(project.cache)
    assert docker.build(None, "--locked").digest == first.digest
    project.run("vendor", "Dockerfile", "-o", "../vendor")
    shutil.rmtree(project.cache)
    assert docker.build(None, "--offline", "--mirrors", "../vendor").digest == first.digest
    assert moved in project.run("lock", "Dockerfile", "--update", "app").stdout
    assert docker.build().files["/src/run"].text == "three"


def test_git_itself_reads_a_kept_repository(docker, app, tmp_path):
    image = docker.build(f"FROM scratch\nADD --keep-git-dir=true {URL} /\n")
    for layer in image.layers:
        blob = docker.project.path / "out/image/blobs" / layer["digest"].replace(":", "/")
        (tmp_path / "work").mkdir(exist_ok=True)
        sh("tar", "-xf", blob, "-C", tmp_path / "work")
    git = ["git", "-C", tmp_path / "work"]
    assert sh(*git, "log", "--format=%H", env=GIT_ENV).stdout == f"{app.last}\n"
    assert sh(*git, "status", "--porcelain", env=GIT_ENV).stdout == ""


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        (f"{URL}#mian", 3, 'did you mean "main"?'),
        (f"{URL}#main:nowhere", 3, "there is no /nowhere"),
        (f"--checksum=0000 {URL}", 1, "but the checksum says 0000"),
        (f"{SECURE_SITE}/missing.git", 4, "is no git repository"),
        ("http://127.0.0.1:{port}/a.git", 1, "127.0.0.1"),
    ],
)
def test_what_cannot_be_added_names_its_line(docker, project, app, serve, source, status, words):
    unapproved = serve(project.path)
    source = source.format(port=unapproved.url.rsplit(":", 1)[1])
    said = docker.refuse(f"FROM scratch\nADD {source} /\n", status)
    assert "Dockerfile:2: " in said and words in said
    assert not unapproved.requests and not (project.path / "Dockerfile.lock").exists()


def test_a_pack_is_vendored_in_a_registry_or_else_made_again(docker, project, app, registry):
    digest = docker.build(f"FROM scratch\nADD {URL}?submodules=false /\n").digest
    place = f"docker://{registry.host}/inputs"
    project.mirrors_file.write_text(f'vendor = ["{place}"]\n' + project.mirrors_file.read_text())
    shutil.rmtree(project.cache)
    assert docker.build(None, "--locked").digest == digest

    project.run("vendor", "Dockerfile", "-o", place)
    shutil.rmtree(project.cache)
    assert docker.build(None, "--locked", "--mirrors", place).digest == digest

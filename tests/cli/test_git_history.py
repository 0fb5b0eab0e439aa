"""[[git]] history, and the search for leftovers in every repository of an image."""

import pytest

from support.forge import GIT_ENV, ForgeHandler, Repository
from support.gate import KEYS, PROVENANCE
from support.machine import sh

STRICT = KEYS + "[provenance]\nallow_git_leftovers = false"
ARCHIVE = "e9659091549377912a2f03ef72d9848bbcb8e3ac76dd794ef9f068b0fe5145e1"
LATER = {**GIT_ENV, "GIT_COMMITTER_DATE": "2025-01-01T00:00:00Z"}


@pytest.fixture
def app(project, serve, tmp_path):
    """Three commits, and then the answer."""
    project.approve("forge", serve(tmp_path / "forge", ForgeHandler).url)
    app = Repository(tmp_path / "forge/app.git")
    app.first = app.commit({"a": "1"})
    app.second = app.commit({"a": "2"})
    app.pinned = app.commit(
        {"a": "3", "a.b/c": "", "a-b": ("100755", "x"), "é/link": ("120000", "../a")}
    )
    app.answer = app.commit({"a": "the answer"})
    app.git("tag", "-a", "-m", "first", "v1.0", app.first)
    app.git("tag", "light", app.first)
    sh("git", "tag", "-a", "-m", "see the answer", "v1.1", app.second, cwd=app.path, env=LATER)
    app.git("tag", "-a", "-m", "the answer", "v2.0", app.answer)
    return app


def recipe(ref, more="history = true"):
    place = f'repository = "app.git"\nref = "{ref}"\nto = "/app"'
    return f'[image]\nname = "test"\n[[git]]\nmirror = "forge"\n{place}\n{more}\n'


def git_in(folder):
    return lambda *words, **options: sh("git", *words, cwd=folder, env=GIT_ENV, **options).stdout


def stated(image):
    definition = image.provenance["predicate"]["buildDefinition"]
    return definition["internalParameters"]["gitRepositories"]


def test_a_working_repository_ends_at_the_pinned_commit(gate, app, tmp_path):
    image = gate.build(recipe(app.pinned))
    folder = image.extract(tmp_path / "root") / "app"
    git = git_in(folder)
    git("diff-index", "--quiet", "HEAD")
    assert git("fsck", "--strict", "--unreachable") + git("status", "--porcelain") == ""
    assert git("log", "--all", "--topo-order", "--format=%H").split() == [
        app.pinned,
        app.second,
        app.first,
    ]
    tags = git("tag", "--format=%(refname:short):%(objecttype)").split()
    assert tags == ["light:commit", "v1.0:tag", "v1.1:commit"]
    assert git("describe", "--tags", "--dirty") == f"v1.1-1-g{app.pinned[:7]}\n"
    assert "answer" not in git("cat-file", "--batch-all-objects", "--batch", errors="replace")
    (folder / "a").write_text("4")
    assert "-3\n" in git("diff")
    git("commit", "-am", "work")

    (found,) = stated(image)
    assert (found["path"], found["head"], found["leftovers"]) == ("/app/.git", app.pinned, "none")
    gate.accepts("out", policy=STRICT)


def test_the_bytes_do_not_depend_on_the_forge(project, app, tmp_path):
    image = project.build(recipe(app.pinned))
    assert project.lock()["package"][0]["sha256"] == ARCHIVE
    app.commit({"a": "later still"})
    app.git("tag", "-a", "-m", "added since", "v0.9", app.first)
    app.git("-c", "pack.compression=1", "repack", "-adf", "--window=0")
    assert project.build(None, "--cache", tmp_path / "second").digest == image.digest
    project.approve("forge", app.path.parent.as_uri())
    assert project.build(None, "--cache", tmp_path / "third").digest == image.digest
    project.run("lock", "recipe.toml", "--verify")

    app.git("tag", "-f", "light", app.second)
    assert "a pinned tag" in project.run("lock", "recipe.toml", "--verify", status=1).stderr
    project.run("lock", "recipe.toml", "--update")
    assert "v0.9=" in project.lock()["package"][0]["tags"]


def test_a_number_keeps_that_many_commits_and_moves_no_pin(project, app, tmp_path):
    project.build(recipe("main", ""))
    app.commit({"a": "later still"})
    image = project.build(recipe("main", "history = 2"))
    git = git_in(image.extract(tmp_path / "root") / "app")
    assert git("log", "--format=%H").split() == [app.answer, app.pinned]
    assert git("fsck", "--unreachable") + git("describe") == "v2.0\n"
    assert [found["leftovers"] for found in stated(image)] == ["none"]
    assert "a number of commits" in project.refuse(recipe("main", "history = 0"), 3)


def test_only_what_the_history_lacks_can_be_excluded(project, app, tmp_path):
    pointer = f"version https://git-lfs.example.com/spec/v1\noid sha256:{'a' * 64}\nsize 1\n"
    app.commit({"a": "1", "lib": ("160000", "b" * 40), "big": pointer})
    more = 'history = true\nexclude = ["lib", "big"]'
    image = project.build(recipe("main", more))
    assert git_in(image.extract(tmp_path / "root") / "app")("status", "--porcelain") == ""
    said = project.refuse(recipe("main", more.replace('"lib"', '"a", "lib"')), 3)
    assert '"a" is excluded, but the history would still hold it' in said


def test_a_folder_may_lack_what_the_commit_does_not_need(project, app):
    for name in app.git("rev-parse", f"{app.answer}:a", "v2.0").split():
        (app.path / "objects" / name[:2] / name[2:]).unlink()
    project.approve("forge", app.path.parent.as_uri())
    for more in "", "history = true":
        assert project.build(recipe(app.pinned, more)).files["/app/a"].text == "3"


CLEANING = """
git remote remove origin
git for-each-ref --no-merged HEAD --format='delete %(refname)' | git update-ref --stdin
git tag -d v1.1
rm -f .git/ORIG_HEAD .git/FETCH_HEAD
git reflog expire --expire=now --all
git gc --prune=now
"""
STRAY = "echo answer | git hash-object -w --stdin"


@pytest.mark.parametrize(
    ("script", "leftovers", "words"),
    [
        ("", "found", "objects that HEAD does not lead to"),
        (CLEANING, "none", ""),
        (CLEANING.replace("git tag -d v1.1", ""), "found", "1 object that"),
        (CLEANING.replace("git gc --prune=now", ""), "found", "objects that"),
        (CLEANING + STRAY, "found", "1 object that"),
        (CLEANING + "echo $ANSWER >.git/ORIG_HEAD", "found", "ORIG_HEAD names"),
        (CLEANING + 'echo "$ANSWER $ANSWER" >>.git/logs/HEAD', "found", "logs/HEAD names"),
        (CLEANING + "echo /else >.git/objects/info/alternates", "unknown", "alternates"),
        (CLEANING + "cp .git/objects/pack/*.pack .git/objects/pack/x.pack", "unknown", "indexes"),
        (CLEANING + "mv .git/objects store; ln -s ../store .git/objects", "unknown", "objects"),
        (CLEANING + "cd .git/objects/pack; chmod u+w *; truncate -s 99 *.pack", "unknown", ""),
        ("rm .git/HEAD", "unknown", "no HEAD"),
    ],
)
def test_a_clone_from_anywhere_is_examined(gate, app, script, leftovers, words):
    folder = gate.path / "clone"
    sh("git", "clone", "--template=", app.path.as_uri(), folder, env=GIT_ENV)
    env = {**GIT_ENV, "ANSWER": app.answer}
    sh("sh", "-ec", f"git reset --hard {app.pinned}\n{script}", cwd=folder, env=env)
    (folder / ".git").rename(folder / "any-name")
    image = gate.build('[image]\nname = "test"\n[[file]]\npath = "/app"\nsource = "clone"')
    (found,) = stated(image)
    assert found["leftovers"] == leftovers and words in found.get("reason", "")
    gate.accepts("out", policy=KEYS)
    if leftovers == "none":
        gate.accepts("out", policy=STRICT)
    else:
        assert found["reason"] in gate.rejects("out", policy=STRICT)


def test_provenance_that_is_silent_does_not_pass(gate):
    assert stated(gate.build()) == []
    gate.accepts("out", policy=STRICT)
    gate.evidence().rewrite(PROVENANCE, '"gitRepositories"', '"other"', key="build")
    (gate.path / "out/provenance.json").unlink()
    assert "does not say that" in gate.rejects("out", policy=STRICT)


def test_a_dockerfiles_repository_is_examined_too(docker, app):
    folder = docker.project.path
    sh("git", "clone", app.path.as_uri(), folder / "clone", env=GIT_ENV)
    git_in(folder / "clone")("reset", "--hard", app.pinned)
    (found,) = stated(docker.build("FROM scratch\nCOPY clone /testbed\n"))
    assert (found["path"], found["leftovers"]) == ("/testbed/.git", "found")

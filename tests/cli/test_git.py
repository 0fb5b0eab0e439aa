"""[[git]]: one commit's files, from a loopback forge or a folder."""

import base64
import hashlib
import json
import shutil

import pytest

from support.forge import ForgeHandler, Repository


@pytest.fixture
def forge(project, serve, tmp_path):
    server = serve(tmp_path / "forge", ForgeHandler)
    project.approve("forge", server.url)
    return server


@pytest.fixture
def app(forge, tmp_path):
    return Repository(tmp_path / "forge/team/app.git")


def table(ref="main", more="", repository="team/app.git", to="/opt/app"):
    place = f'repository = "{repository}"\nref = "{ref}"\nto = "{to}"'
    return f'[[git]]\nmirror = "forge"\n{place}\n{more}\n'


def recipe(*tables):
    return '[image]\nname = "test"\n' + "".join(tables or [table()])


def texts(image):
    return {path: entry.text for path, entry in image.files.items() if entry.kind == "file"}


def verify(project, status):
    result = project.run("lock", "recipe.toml", "--verify", status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize("ref", ["light", "annotated", "refs/tags/light", "commit"])
def test_nothing_of_a_later_commit_is_in_the_image(project, app, ref):
    app.commit({"first": "1"})
    second = app.commit({"file": "2"})
    app.commit({"file": "3", "third": "3"})
    if ref != "commit":
        app.git("tag", "light", second)
        app.git("tag", "-a", "-m", "release", "annotated", second)
    image = project.build(recipe(table(second if ref == "commit" else ref)))
    assert sorted(image.files) == ["/opt", "/opt/app", "/opt/app/file"]
    assert texts(image) == {"/opt/app/file": "2"}
    assert project.lock()["package"][0]["commit"] == second


def test_files_are_the_raw_blobs_and_the_archive_never_changes(project, app):
    files = {
        ".gitattributes": "* text eol=crlf ident export-subst\nrun export-ignore\n",
        "run": ("100755", "$Id$\n"),
        "deep/" + "n" * 120: "long",
        "link": ("120000", "/etc/passwd"),
    }
    commit = app.commit(files)
    app.git("tag", "v1")
    image = project.build(recipe(table("v1", 'license = "MIT"\nowner = "5:6"')))
    run = image.files["/opt/app/run"]
    assert (run.text, run.mode, run.uid, run.gid) == ("$Id$\n", 0o755, 5, 6)
    assert image.files["/opt/app/link"].link == "/etc/passwd"
    (component,) = image.components
    assert component["purl"] == f"pkg:generic/team/app.git@v1?commit={commit}"
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert commit in [material["digest"].get("gitCommit") for material in materials]
    # Every existing lock depends on this value.
    assert (
        project.lock()["package"][0]["sha256"]
        == "e2649d1f791ed951cc04a0eec8b9e8467848c849ecdb820b20ca076d9f7db401"
    )


@pytest.mark.parametrize("serves_any_commit", ["true", "false"])
def test_a_branch_moves_only_when_asked(project, app, serves_any_commit):
    app.git("config", "uploadpack.allowAnySHA1InWant", serves_any_commit)
    app.commit({"file": "1"})
    first = project.build(recipe()).digest
    second = app.commit({"file": "2"})
    shutil.rmtree(project.cache)
    assert project.build().digest == first
    assert texts(project.build(recipe(table(to="/srv")))) == {"/srv/file": "1"}
    verify(project, 0)
    assert second in project.run("lock", "recipe.toml", "--update", "team/app.git").stdout
    assert texts(project.build()) == {"/srv/file": "2"}


def test_a_moved_tag_is_noticed_and_never_followed(project, app):
    first = app.commit({"file": "1"})
    app.git("tag", "v1")
    project.build(recipe(table("v1")))
    app.git("tag", "-f", "v1", app.commit({"file": "2"}))
    assert f"v1 does not lead to the commit {first}" in verify(project, 1)
    shutil.rmtree(project.cache)
    assert texts(project.build()) == {"/opt/app/file": "1"}

    app.git("update-ref", "-d", "refs/heads/main")
    app.git("tag", "-f", "v1", app.commit({"file": "rewritten"}))
    shutil.rmtree(project.cache)
    assert f"has no commit {first}" in project.refuse(None, 4)


def test_an_edited_commit_is_refused_warm_or_cold(project, app):
    first, second = app.commit({"file": "1"}), app.commit({"file": "2"})
    project.build(recipe())
    project.write("recipe.lock", (project.path / "recipe.lock").read_text().replace(second, first))
    assert f"not of the commit {first}" in project.refuse(None, 1)
    assert f"the archive of {first} is sha256:" in verify(project, 1)
    shutil.rmtree(project.cache)
    assert "expected sha256:" in project.refuse(None, 1)


def test_the_store_a_vendor_folder_or_a_folder_of_repositories_will_do(
    project, forge, app, tmp_path
):
    app.commit({"file": "1"})
    first = project.build(recipe()).digest
    forge.requests.clear()
    assert project.build(None, "--offline").digest == first
    project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")
    shutil.rmtree(project.cache)
    assert "--offline" in project.refuse(None, 4, "--offline")
    app.commit({"file": "2"})
    for folders in (["vendor"], ["absent", "forge"]):
        shutil.rmtree(project.cache)
        project.approve("forge", *((tmp_path / folder).as_uri() for folder in folders))
        assert project.build(None, "--offline").digest == first
    assert not forge.requests


def test_traffic_obeys_the_mirror_and_not_the_users_git(project, forge, app, serve, tmp_path):
    other = serve(tmp_path / "forge", ForgeHandler)
    app.commit({"file": "1"})
    (tmp_path / ".gitconfig").write_text(f'[url "{other.url}"]\ninsteadOf = {forge.url}\n')
    project.env.update(HOME=str(tmp_path), FORGE_PASSWORD="hunter2")
    login = "Basic " + base64.b64encode(b"robot:hunter2").decode()

    def guard(handler):
        if handler.headers["Authorization"] != login:
            return handler.answer(401, {})
        for name, base in [("/renamed.git", ""), ("/away.git", other.url)]:
            if handler.path.startswith(name):
                return handler.answer(
                    301, {"Location": base + handler.path.replace(name, "/team/app.git")}
                )

    forge.intercept = guard
    assert "password_env" in project.refuse(recipe(), 4)
    project.approve("forge", forge.url, username="robot", password_env="FORGE_PASSWORD")
    project.build(recipe(table(repository="renamed.git")))
    assert "not approved" in project.refuse(recipe(table(repository="away.git")), 1)
    assert not other.requests


def gitmodules(url):
    return f'[submodule "lib"]\n\tpath = third/lib\n\turl = {url}\n'


def test_a_submodule_on_the_same_mirror_is_pinned(project, app, tmp_path):
    lib = Repository(tmp_path / "forge/team/lib.git")
    pinned = lib.commit({"file": "pinned"})
    lib.commit({"file": "later"})
    app.commit({".gitmodules": gitmodules("../lib.git"), "third/lib": ("160000", pinned)})
    image = project.build(recipe())
    assert texts(image)["/opt/app/third/lib/file"] == "pinned"
    assert project.pins()["team/lib.git"] == pinned
    parent, child = (component["purl"] for component in image.components)
    assert {"ref": parent, "dependsOn": [child]} in image.sbom("cdx")["dependencies"]
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked").digest == image.digest


@pytest.mark.parametrize("url", ["https://example.com/lib.git", "../../../lib.git"])
def test_another_submodule_is_supplied_excluded_or_refused(project, app, tmp_path, url):
    lib = Repository(tmp_path / "forge/copy.git")
    pinned = lib.commit({"file": "pinned"})
    lib.commit({"file": "later"})
    app.commit({".gitmodules": gitmodules(url), "third/lib": ("160000", pinned)})
    said = project.refuse(recipe(), 3)
    assert 'the submodule "third/lib"' in said and f'ref = "{pinned}"' in said

    def supplied(ref):
        return recipe(table(), table(ref, repository="copy.git", to="/opt/app/third/lib"))

    assert f"is the commit {pinned}, but copy.git" in project.refuse(supplied("main"), 3)
    assert texts(project.build(supplied(pinned)))["/opt/app/third/lib/file"] == "pinned"
    assert "/opt/app/third" not in project.build(recipe(table(more='exclude = ["third/"]'))).files


def test_shared_submodules_cannot_multiply_without_end(project, app):
    modules = "".join(f'[submodule "{n}"]\npath = {n}\nurl = ../app.git\n' for n in range(15))
    commit = app.commit({"file": ""})
    for _ in range(7):
        commit = app.commit({".gitmodules": modules} | {n: ("160000", commit) for n in range(15)})
    assert "more than 2000 checkouts" in project.refuse(recipe(), 3)


def test_an_lfs_pointer_is_supplied_excluded_or_refused(project, app, tmp_path):
    (tmp_path / "model.bin").write_text("weights")
    sha256 = hashlib.sha256(b"weights").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize 7\n"
    app.commit({"data/model.bin": pointer, "file": "1"})
    said = project.refuse(recipe(), 3)
    assert '"data/model.bin" is a Git LFS pointer' in said and sha256 in said
    assert texts(project.build(recipe(table(more='exclude = ["*.bin"]')))) == {"/opt/app/file": "1"}

    project.approve("files", tmp_path.as_uri())
    download = (
        '[[download]]\nmirror = "files"\npath = "model.bin"\nto = "/opt/app/data/model.bin"\n'
    )
    assert texts(project.build(recipe(table(), download)))["/opt/app/data/model.bin"] == "weights"
    assert "LFS pointer" in project.refuse(recipe(), 3)


@pytest.mark.parametrize(
    "name, words",
    [("..", "would not check out"), (".GIT", "would not check out"), (".wh.x", "is a whiteout")],
)
def test_a_name_that_no_checkout_may_hold_is_refused(project, app, name, words):
    blob = app.git("hash-object", "-w", "--stdin", input="x")
    app.commit_tree(app.git("mktree", input=f"100644 blob {blob}\t{name}\n"))
    said = project.refuse(recipe(), 3)
    assert "team/app.git" in said and f'entry "{name}"' in said and words in said


def test_a_tree_that_expands_past_the_mirrors_limit_is_refused(project, forge, app):
    item = "100644 blob " + app.git("hash-object", "-w", "--stdin", input="x")
    for _ in range(6):
        tree = app.git("mktree", input="".join(f"{item}\t{n}\n" for n in range(10)))
        item = f"040000 tree {tree}"
    app.commit_tree(tree)
    project.approve("forge", forge.url, max_size="1MiB")
    assert "expands past the mirror's max_size" in project.refuse(recipe(), 3)


@pytest.mark.parametrize(
    "tables, status, words",
    [
        (table("mian"), 3, 'did you mean "main"'),
        (table("abc1234"), 3, "all 40 of its digits"),
        (table("1" * 40), 3, "has no tag, branch or commit"),
        (table("both"), 3, 'write "refs/tags/both" or "refs/heads/both"'),
        (table(repository="absent.git"), 4, 'mirror "forge": absent.git: not found'),
        (table(repository="git@example.com:a.git"), 3, "not a URL"),
    ],
)
def test_a_wrong_table_is_refused(project, app, tables, status, words):
    app.commit({"file": "1"})
    app.git("tag", "both")
    app.git("branch", "both")
    assert words in project.refuse(recipe(tables), status)


def test_a_plain_file_server_is_told_apart(project, app, serve, tmp_path):
    app.commit({"file": "1"})
    app.git("update-server-info")
    project.approve("forge", serve(tmp_path / "forge").url)
    assert "smart protocol" in project.refuse(recipe(), 4)


def test_reading_a_folder_is_logged(project, app, tmp_path):
    app.commit({"file": "1"})
    project.approve("forge", (tmp_path / "empty").as_uri(), (tmp_path / "forge").as_uri())
    project.build(recipe(), "--fetch-log", "log")
    lines = [json.loads(line) for line in (project.path / "log").read_text().splitlines()]
    assert [(line["url"], line["status"]) for line in lines] == [
        ((tmp_path / "empty/team/app.git").as_uri(), 404),
        (app.path.as_uri(), 200),
    ]

"""What can be refused without building is refused before the first request, and by `lock` too."""

import os

import pytest

from support.debian import recipe

TOKEN = "ghp_" + "a1B2" * 9
USER = '[[user]]\nname = "{}"\nuid = 1000\n'


def file(path, line):
    return f'[[file]]\npath = "{path}"\n{line}\n'


MISTAKES = {
    "missing source": (file("/x", 'source = "absent"'), 3, 'cannot find "absent"'),
    "source outside": (file("/x", 'source = "../mirrors.toml"'), 3, "lies outside"),
    "folder's name": (file("/etc/", 'text = "x"'), 3, "names a folder"),
    "pipe": (file("/x", 'source = "folder"'), 3, "is a device, socket or pipe"),
    "git folder": (file("/x", 'source = ".git"'), 3, "never copied"),
    "whiteout": (file("/.wh.x", 'text = "x"'), 3, "whiteout name"),
    "beneath a file": (file("/x", 'text = ""') + file("/x/y", 'text = ""'), 3, "parents is a file"),
    "empty link": (file("/x", 'link = ""'), 3, "has no target"),
    "secret": (file("/x", f'text = "{TOKEN}"'), 1, "a GitHub token"),
    "one uid twice": (USER.format("a") + USER.format("b"), 3, "already has a with the id 1000"),
    "missing npm lock": ('[npm]\nlockfile = "absent.json"', 3, 'cannot find "absent.json"'),
    "broken npm lock": ('[npm]\nlockfile = "broken.json"', 3, "broken.json"),
    "missing requirements": ('[python]\nlockfile = "absent.txt"', 3, 'cannot find "absent.txt"'),
    "unapproved mirror": ('[[download]]\nmirror = "tools"\npath = "a"\nto = "/a"', 3, '"tools"'),
    "unapproved index": ('[python]\npackages = ["a"]', 3, '"pypi"'),
    "in a stage": (
        file("/x", 'stage = "s"\nsource = "/x"') + '[[stage.s.file]]\npath = "/x"\nsource = "no"',
        3,
        'cannot find "no"',
    ),
}


@pytest.fixture
def server(project, archive, serve):
    server = serve(archive.path)
    project.approve("debian", server.url, keyring=archive.signer.keyring)
    project.write("broken.json", "{")
    project.write(".git/HEAD", "")
    os.mkfifo(project.write("folder/file", "").with_name("pipe"))
    return server


@pytest.mark.parametrize("command", ["lock", "build"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_nothing_is_asked_of_a_mirror(project, server, mistake, command):
    text, status, said = MISTAKES[mistake]
    project.write("recipe.toml", recipe(apt="scripts = false", rest=text))
    assert said in project.run(command, "recipe.toml", status=status).stderr
    assert not server.requests and not (project.path / "recipe.lock").exists()


def test_a_locked_build_that_lacks_a_mirror_downloads_nothing(project, server):
    project.write("files/a", "a")
    project.approve("tools", (project.path / "files").as_uri())
    project.write(
        "recipe.toml", recipe(apt="scripts = false", rest=MISTAKES["unapproved mirror"][0])
    )
    project.run("lock", "recipe.toml")
    server.requests.clear()
    del project.mirrors["tools"]
    project.approve("debian", *project.mirrors["debian"]["urls"])
    assert '"tools"' in project.refuse(None, 3, "--cache=empty") and not server.requests

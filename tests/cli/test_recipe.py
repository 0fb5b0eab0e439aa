"""[image], [[user]] and [[file]], and the mistakes that people make in them."""

import os

import pytest

from support.debian import recipe

HEAD = '[image]\nname = "test"\n'


def file_table(*lines):
    return "[[file]]\n" + "\n".join(lines) + "\n"


def test_each_kind_of_file(project, archive):
    project.write("tools/run.sh", "#!/bin/sh\n").chmod(0o700)
    project.write("tools/deep/nötes 1.txt", "n").chmod(0o666)
    for name in ("tools/.git/config", "tools/deep/a.pyc", "tools/build/x", "tools/deep/build/kept"):
        project.write(name, "x")
    (project.path / "tools/passwd").symlink_to("/etc/passwd")
    tables = [
        '[[user]]\nname = "agent"\nuid = 1000\n',
        file_table('path = "/bin/hello"', 'text = "hi"', "mode = 0o4755"),
        file_table('path = "/bin/hi"', 'link = "hello"'),
        file_table('path = "/data"', "directory = true", 'mode = "700"', 'owner = "agent:users"'),
        file_table(
            'path = "/tmp"', 'source = "tools"', 'owner = "agent"', 'exclude = ["*.pyc", "/build"]'
        ),
    ]
    files = project.build(recipe(apt="scripts = false", rest="".join(tables))).files

    assert (files["/usr/bin/hello"].text, files["/usr/bin/hello"].mode) == ("hi", 0o4755)
    assert files["/usr/bin/hi"].link == "hello"
    assert (files["/data"].mode, files["/data"].uid, files["/data"].gid) == (0o700, 1000, 100)
    assert (files["/tmp"].mode, files["/tmp"].uid) == (0o1777, 0)
    assert {
        path: (e.mode, e.uid, e.link) for path, e in files.items() if path.startswith("/tmp/")
    } == {
        "/tmp/run.sh": (0o755, 1000, None),
        "/tmp/passwd": (0o777, 1000, "/etc/passwd"),
        "/tmp/deep": (0o755, 1000, None),
        "/tmp/deep/nötes 1.txt": (0o644, 1000, None),
        "/tmp/deep/build": (0o755, 1000, None),
        "/tmp/deep/build/kept": (0o644, 1000, None),
    }


def test_copying_the_recipes_own_folder_leaves_outputs_out(project):
    project.write("recipe.toml", HEAD + file_table('path = "/src"', 'source = "."'))
    digests = {project.run("recipe.toml").stdout for _ in range(2)}
    assert len(digests) == 1 and (project.path / "out/test/image").exists()


def test_local_files_stay_beneath_the_context(project):
    (project.path.parent / "outside").write_text("x")
    (project.path / "link").symlink_to("../outside")
    for source in ("../outside", "link"):
        text = HEAD + file_table('path = "/x"', f'source = "{source}"')
        assert "--context" in project.refuse(text, 3)
        assert project.build(text, "--context", "..").files["/x"].text == "x"


def test_users_carry_no_date(project, archive):
    users = (
        '[[user]]\nname = "agent"\nuid = 1000\ngroups = ["users"]\n'
        '[[user]]\nname = "svc"\nuid = 5\ngid = 100\nhome = "/srv/svc"\nshell = "/bin/false"'
    )
    files = project.build(recipe(apt="scripts = false", rest=users)).files
    assert files["/etc/passwd"].text.endswith(
        "agent:x:1000:1000::/home/agent:/bin/sh\nsvc:x:5:100::/srv/svc:/bin/false\n"
    )
    assert (
        files["/etc/group"].text
        == "root:x:0:\nusers:x:100:agent\nnogroup:x:65534:\nagent:x:1000:\n"
    )
    assert files["/etc/shadow"].text.endswith("\nagent:!:::::::\nsvc:!:::::::\n")
    assert files["/etc/shadow"].mode == 0o640
    assert (files["/srv/svc"].uid, files["/srv/svc"].gid, files["/srv"].uid) == (5, 100, 0)


def test_remove_takes_patterns_through_links(project, archive):
    image = project.build(
        recipe(image='remove = ["/bin/z*", "/var/**", "/root", "/typo/**"]', apt="scripts = false")
    )
    assert [p for p in image.files if p.startswith(("/usr/bin/z", "/var", "/root"))] == ["/var"]
    assert image.result.stderr.count("matches nothing") == 1 and "/typo/**" in image.result.stderr


USER = '[[user]]\nname = "a"\nuid = 1\n'
MISTAKES = [
    ("", "has no [image] table"),
    ("[image]\n", 'recipe.toml:1:2: [image] needs the key "name"'),
    ("[image]\nname = test\n", "recipe.toml:2:"),
    (
        HEAD + "lyers = 3\n",
        'recipe.toml:3:1: unknown key "lyers" in [image]\n  hint: did you mean "layers"?',
    ),
    (HEAD + "[atp]\n", 'did you mean "apt"?'),
    (HEAD + '[user]\nname = "a"\n', "each written [[user]]"),
    ('[image]\nname = "My App"\n', "cannot name an image"),
    ('[image]\nname = "../up"\n', "cannot name an image"),
    (HEAD + 'version = "a/b"\n', "cannot be a tag"),
    (HEAD + "version = 1.2\n", "must be a string in quotes"),
    (HEAD + "layers = 0\n", "from 1 to 120"),
    (HEAD + 'platforms = ["mips"]\n', 'unknown platform "mips"'),
    (HEAD + 'user = "ghost"\n', 'no user "ghost"'),
    (HEAD + 'workdir = "app"\n', "absolute path"),
    (HEAD + 'labels = { a.b = "c" }\n', "needs quotes"),
    (HEAD + "ports = [70000]\n", "up to 65535"),
    (HEAD + USER + USER, "already has a with the id 1"),
    (HEAD + USER + 'groups = ["wheel"]\n', 'no group "wheel"'),
    (HEAD + '[[user]]\nname = "a:b"\nuid = 1\n', "cannot name a user"),
    (HEAD + file_table('path = "/x"'), "exactly one of"),
    (HEAD + file_table('path = "/x"', 'text = ""', "mode = 644"), 'mode = "0644"'),
    (HEAD + file_table('path = "/a/../x"', 'text = ""'), 'contains ".."'),
    (HEAD + file_table('path = "/.wh.x"', 'text = ""'), "whiteout"),
    (HEAD + file_table('path = "/x"', 'source = "gone"'), 'cannot find "gone"'),
    (HEAD + file_table('path = "/x"', 'source = "."'), "device, socket or pipe"),
    (
        HEAD + file_table('path = "/x"', 'text = ""') + file_table('path = "/x/y"', 'text = ""'),
        "is a file",
    ),
    ("a" + ".a" * 100_000 + " = 1\n", "more than 64 dotted parts"),
    (b'[image]\nname = "caf\xe9"\n', "line 2 is not UTF-8"),
]


@pytest.mark.parametrize("text, words", MISTAKES, ids=[words[:40] for _, words in MISTAKES])
def test_a_mistake_is_named(project, text, words):
    os.mkfifo(project.path / "pipe")
    assert words in project.refuse(text, 3)
    assert not (project.path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_build_the_same_image(project, archive, encoding):
    expected = project.build(
        recipe(apt="scripts = false", rest=file_table('path = "/é"', 'text = """a\nb"""'))
    )
    for name in ("recipe.toml", "recipe.lock"):
        text = (project.path / name).read_text()
        project.write(name, text.replace("\n", "\r\n").rstrip().encode(encoding))
    assert project.build(None, "--locked").digest == expected.digest

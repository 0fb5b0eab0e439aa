"""What people bring from Dockerfiles and CI jobs, and what must not pass silently."""

import pytest

from support.debian import Deb, recipe
from support.machine import needs_root

HEAD = '[image]\nname = "test"\n'


def file_table(path, line):
    return f'[[file]]\npath = "{path}"\n{line}\n'


REFUSED = [
    ('env = { A = "1", PATH = "/opt/bin:$PATH" }', "recipe.toml:3:18: $PATH is not expanded"),
    ('env = ["LIBS=$A:${LIBS}"]', "$LIBS is not expanded"),
    (file_table("/opt/tools/", 'source = "recipe.toml"'), "names a folder, but this is one file"),
    (file_table("/opt/tools/", 'text = ""'), "names a folder, but this is one file"),
    (file_table("/src", 'source = ".git"'), "is never copied"),
    (file_table("/src", 'source = "earlier"'), "is never copied"),
    ('workdir = "/work"\n' + file_table("/work", 'text = ""'), "/work is a file, not a folder"),
    ("x = " + ("{ b = 1, a" + ".a" * 60 + " = ") * 250 + "1" + " }" * 250, "are open at once"),
]


@pytest.mark.parametrize("text, words", REFUSED, ids=[words for _, words in REFUSED])
def test_what_would_build_a_broken_image_is_refused(project, text, words):
    project.write(".git/config", "")
    project.write("earlier/.imgbuild-output", "")
    assert words in project.refuse(HEAD + text, 3)


def test_other_dollar_signs_stay_as_they_are(project):
    image = project.build(HEAD + 'env = { PS1 = "$PS10 $USER $" }')
    assert "PS1=$PS10 $USER $" in image.config["config"]["Env"]


def test_a_cache_inside_the_copied_folder_changes_nothing(project):
    elsewhere = project.build(HEAD + file_table("/src/", 'source = "."'))
    assert project.build(None, "--cache", ".cache/imgbuild").digest == elsewhere.digest


def test_a_source_folder_replaces_a_file(project):
    project.write("conf/a", "a")
    tables = file_table("/conf", 'text = ""') + file_table("/conf", 'source = "conf"')
    assert project.build(HEAD + tables).files["/conf/a"].text == "a"


@needs_root
def test_the_sbom_follows_dpkg_in_a_run(project, archive):
    names = ("purged", "hidden", "upgraded")
    archive.publish(*(Deb(name, files={f"/usr/share/{name}": name}) for name in names))
    project.write("debs/local.deb", Deb("local", "2.0").content)
    project.write("debs/upgraded.deb", Deb("upgraded", "3.0").content)
    command = (
        "dpkg -i /debs/*.deb && dpkg --purge purged && "
        "rm /var/lib/dpkg/info/hidden.list && dpkg --purge hidden"
    )
    rest = file_table("/debs", 'source = "debs"') + f'[[run]]\nname = "a"\ncommand = "{command}"'
    cold, warm = (project.build(recipe(*names, rest=rest), output=out) for out in "ab")
    listed = {c["name"]: (c["version"], "hashes" in c) for c in cold.components}
    assert [listed.get(name) for name in ("local", *names)] == [
        ("2.0", False),
        None,
        ("1.0", True),
        ("3.0", False),
    ]
    assert warm.sbom("cdx") == cold.sbom("cdx")

"""[apt]'s sources and recommends, and packages of other architectures."""

import pytest

from support.debian import Deb, File, recipe
from support.machine import ARCH

SOURCES = "/etc/apt/sources.list.d/imgbuild.sources"
UNPACK = "essential = false\nscripts = false\n"
EXAMPLES = {
    "sources.list": "# deb http://no.example.com test main\n"
    "deb [arch=any] http://public.example.com/debian test main contrib\n",
    "debian.sources": "Types: deb deb-src\nURIs: http://public.example.com/debian\n"
    "Suites: other test\nComponents: main contrib\n",
}


def apt_with(**examples):
    files = {f"/usr/share/doc/apt/examples/{name}": text for name, text in examples.items()}
    return Deb("apt", files={"/usr/bin/apt-get": File("", 0o755), **files})


def stanza(url, suite="test"):
    return f"Types: deb\nURIs: {url}\nSuites: {suite}\nComponents: main\n"


@pytest.mark.parametrize("name", EXAMPLES)
def test_apt_gets_the_sources_that_its_package_names(project, archive, name):
    archive.publish(apt_with(**{name: EXAMPLES[name]}))
    archive.publish(suite="test-backports", essential=False)
    image = project.build(
        recipe("apt", apt=UNPACK, rest='[[apt.source]]\nsuite = "test-backports"')
    )
    url = "http://public.example.com/debian"
    assert image.files[SOURCES].text == stanza(url) + "\n" + stanza(url, "test-backports")

    lock = project.path / "recipe.lock"
    lock.write_text(lock.read_text().replace("format = 2", "format = 1"))
    assert SOURCES not in project.build().files


def test_sources_are_the_recipes_or_none_and_never_the_mirror(project, archive):
    def build(more, package="apt"):
        return project.build(recipe(package, apt=UNPACK + more))

    archive.publish(apt_with(), Deb("other"))
    image = build("")
    assert SOURCES not in image.files and "has apt but no sources" in image.result.stderr
    image = build("sources = false")
    assert SOURCES not in image.files and "no sources" not in image.result.stderr
    named = 'sources = ["https://apt.example.com/debian"]'
    assert build(named).files[SOURCES].text == stanza("https://apt.example.com/debian")
    assert SOURCES not in build(named, "other").files


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ('["https://me:hunter2@apt.example.com"]', "cannot have a login"),
        ('["https://apt.example.com/?token=hunter2"]', "cannot have a login or a query"),
        ('["https://a.example.com", "https://b.example.com"]', "in this order: debian"),
        ('[{ suite = "x" }]', "[[apt.source]]"),
    ],
)
def test_bad_sources_are_refused(project, value, words):
    said = project.refuse(recipe("apt", apt=f"sources = {value}"), 3)
    assert words in said and "hunter2" not in said


def test_recommends_are_followed_as_far_as_they_can_be(project, archive):
    def lock(*packages, more="recommends = true\n"):
        project.write("recipe.toml", recipe(*packages, apt=more + 'exclude = ["unwanted"]'))
        project.run("lock", "recipe.toml")
        return set(project.pins()) - {"base-files", "busybox", "dpkg", "libc6", "shell"}

    archive.publish(
        Deb("shell", essential="yes", recommends="manuals"),
        Deb("app", recommends="second | first, missing, unwanted, rival", conflicts="rival"),
        Deb("second", recommends="deep"),
        *(Deb(name) for name in ("first", "deep", "unwanted", "rival", "manuals", "new")),
    )
    assert lock("app", more="") == {"app"}
    assert lock("app") == {"app", "second", "deep"}
    assert lock("app", "new") == {"app", "second", "deep", "new"}
    project.run("lock", "recipe.toml", "--verify")
    assert lock("app", more="") == {"app"}


def test_only_the_images_own_architecture_is_installed(project, archive):
    archive.publish(Deb("a"), Deb("b", depends="libc6:i386"))
    project.build(recipe(f"a:{ARCH}=1.0", apt=UNPACK))
    assert project.pins() == {"a": "1.0"}
    assert '"a:i386=1.0" is of a foreign arch' in project.refuse(
        recipe("a:i386=1.0", apt=UNPACK), 3
    )
    assert "libc6:i386, which is of a foreign arch" in project.refuse(recipe("b", apt=UNPACK), 3)

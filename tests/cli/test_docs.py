"""The manual's links lead somewhere, and its commands and files are ones that imgbuild takes."""

import json
import re

import pytest

from support import audit
from support.machine import ROOT, sh
from support.manual import FENCED, examples
from support.project import IMGBUILD
from support.sigstore import Sigstore

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

# Named in the manual, but another program's.
FOREIGN_FLAGS = {"--find-links", "--hash", "--index-url", "--no-binary", "--pre", "--tls-verify"}
DOCKERFILE_FLAGS = {"--checksum", "--chmod", "--chown", "--device", "--exclude", "--from"}
DOCKERFILE_FLAGS |= {"--keep-git-dir", "--link", "--mount", "--network", "--parents", "--unpack"}


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page}" not in readme] == []


@pytest.fixture(scope="module")
def flags_of():
    """Each command's flags, by its own --help."""
    listed = re.findall(
        r"^  ([a-z][a-z-]*(?: [a-z]+)?)  ", sh(IMGBUILD, "--help").stdout, re.MULTILINE
    )
    helps = {name: sh(IMGBUILD, *name.split(), "--help").stdout for name in listed}
    rows = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)", re.MULTILINE)
    return {name: set(sum(rows.findall(text), ())) for name, text in helps.items()}


def command_lines(page, commands):
    """The words after each "imgbuild", and of each `code span` that starts with a command."""
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
    spans = [f"imgbuild {span}" if span.split()[0] in commands else span for span in spans]
    scripts = [text.replace("\\\n", "") for text in examples(page, "sh", "bash", "yaml")]
    typed = re.findall(r"^\$ (.*)", "".join(examples(page, "console")), re.MULTILINE)
    found = re.findall(
        r"(?:^|[ (])imgbuild ([^|&>#)\n]+)", "\n".join(spans + scripts + typed), re.M
    )
    return [line.split(" -- ")[0].split() for line in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_flags_exist(page, flags_of):
    groups = {name.split()[0] for name in flags_of}
    for words in command_lines(page, groups):
        if words in (["release"], ["--help"], ["--version"]):
            continue
        is_recipe = re.fullmatch(r"RECIPE…?|\S+\.toml|Dockerfile", words[0])
        names = ["build"] if is_recipe else [" ".join(words[:2]), words[0]]
        command = next((name for name in names if name in flags_of), None)
        assert command, words
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= flags_of[command]

    named_alone = set(re.findall(r"`(--[\w-]+)", prose(page)))
    if page.name == "dockerfile.md":
        named_alone -= DOCKERFILE_FLAGS
    assert named_alone <= FOREIGN_FLAGS.union(*flags_of.values())


def test_the_search_for_commands_finds_each_form():
    found = command_lines(ROOT / "docs/guides/verifying.md", {"verify"})
    assert ["verify", "--key", "PUB"] in found  # a code span
    assert ["verify", '"$image"', "--policy", "policy.toml", "--deployed", "-"] in found  # a script
    assert ["analyst.toml", "--quiet"] in command_lines(ROOT / "README.md", set())  # a transcript


def load_recipe(project, text):
    if not re.search(r"^\[image\]", text, re.MULTILINE):
        text = f"[image]\n{text}"
    if not re.search(r"^\[image\]\nname", text, re.MULTILINE):
        text = text.replace("[image]", '[image]\nname = "example"', 1)
    if "[[apt.source]]" in text and "[apt]" not in text:
        text = text.replace("[[apt.source]]", '[apt]\nsuite = "bookworm"\n[[apt.source]]', 1)
    if re.search(r"^\[python\]", text, re.MULTILINE) and not re.search(r"\[(apt|base)\]", text):
        text += '\n[apt]\nsuite = "bookworm"\n'
    for key, name in re.findall(r'^(extends|recipe|source|lockfile) = "([^/].*?)"', text, re.M):
        if not (project.path / name).exists():
            project.write(name, '[image]\nname = "other"' if key in ("extends", "recipe") else "")
    project.write("recipe.toml", text)
    said = project.run("lock", "recipe.toml", "--check", status=3).stderr
    assert ".lock is stale: it does not exist" in said, text


def load_lock(project, text):
    start = "" if "format" in text else 'format = 1\nepoch = 0\nplatforms = ["linux/amd64"]\n'
    project.write("example.lock", start + text.replace('"…"', f'"{"a" * 64}"'))
    nothing = audit.save(project, "nothing.json", audit.cyclonedx())
    assert len(project.json("diff", nothing, "example.lock")["added"]) == 1


def load_mirrors(project, text):
    project.write("mirrors.toml", text)
    assert project.json("mirrors", "--mirrors", "mirrors.toml")["mirrors"]


def load_policy(project, text):
    for name in re.findall(r'"([\w./]+)\.pub"', text):
        (project.path / name).parent.mkdir(exist_ok=True)
        project.run("keygen", name)
    project.write("trusted_root.json", json.dumps(Sigstore().trusted_root()))
    project.write("policy.toml", text)
    words = ["verify", "--policy", "policy.toml", "--deployed", "-"]
    assert "no container was found" in project.run(*words, input="", status=1).stdout


LOADERS = {"[[package]]": load_lock, "[mirror.": load_mirrors, "[keys]": load_policy}
LOADERS["[[identity]]"] = load_policy
TOML = {
    f"{page.name}-{number}": text
    for page in PAGES
    for number, text in enumerate(examples(page, "toml"), 1)
} | {path.name: path.read_text() for path in sorted(ROOT.glob("recipes/*.toml"))}


@pytest.mark.parametrize("name", TOML)
def test_toml_examples_load(project, name):
    """A fragment first gets what its kind of file requires."""
    load = next((load for sign, load in LOADERS.items() if sign in TOML[name]), load_recipe)
    load(project, TOML[name])


def test_json_examples_parse():
    whole = [text for page in PAGES for text in examples(page, "json") if text.startswith("{")]
    assert whole and all(json.loads(text) for text in whole)


def test_the_vex_example_suppresses_its_finding(project):
    project.write("vex.json", examples(ROOT / "docs/guides/auditing.md", "json")[0])
    sbom = audit.save(project, "sbom.json", audit.cyclonedx(audit.package("deb", "wget", "1.21")))
    database = audit.database(project, audit.advisory("CVE-2024-10524", "Debian:12", "wget"))
    result = project.json("scan", sbom, "--db", database, "--vex", "vex.json")
    assert (result["findings"], len(result["suppressed"])) == ([], 1)


@pytest.mark.parametrize(
    "table, page",
    {
        "[image]": "reference/recipe.md",
        "[[user]]": "reference/recipe.md",
        "[[file]]": "reference/recipe.md",
        "[[run]]": "reference/recipe.md",
        "[apt]": "reference/packages.md",
        "[conda]": "reference/packages.md",
        "[python]": "reference/packages.md",
        "[npm]": "reference/packages.md",
        "[[download]]": "reference/recipe.md",
        "[[git]]": "reference/recipe.md",
        "[limits]": "reference/limits.md",
        "[contract]": "guides/running.md",
    }.items(),
)
def test_every_key_of_a_recipe_is_described(project, table, page):
    start = "" if table == "[image]" else '[image]\nname = "example"\n'
    said = project.refuse(f"{start}{table}\nzzzzzzzz = 1\n", 3)
    keys = re.search(r"the keys here are (.*)", said)[1].split(", ")
    text = prose(ROOT / "docs" / page)
    assert [key for key in keys if not re.search(rf"`(\[\[apt\.)?{key}\b", text)] == []

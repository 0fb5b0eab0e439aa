"""What a person sees of a step while it runs, and can do once it has failed."""

import pytest

from support.debian import recipe
from support.machine import needs_root
from support.recording import SITE, run
from support.terminal import on_terminal

pytestmark = needs_root


def step(command):
    return recipe(rest=f"[[run]]\nname = \"one\"\ncommand = '''{command}'''\n")


def test_output_is_live_only_on_a_terminal_and_stays_text(project, archive):
    project.write("recipe.toml", step(r"printf 'made %d\033]0;title\a\n' 42"))
    status, shown = on_terminal(project, "recipe.toml", "-o", "out")
    assert status == 0 and "made 42" in shown and "\033]" not in shown
    assert "made 42" not in project.build(None, "--check-reproducible").result.stderr


def test_the_shell_has_the_failed_steps_files_variables_and_network(project, site):
    text = run("one", "echo left$((1 + 1)) > /note; exit 7", 'env = { OWN = "variable" }')
    project.write("recipe.toml", recipe(rest=text))
    typed = f"echo $(cat /note) $OWN $(wget -q -O - {SITE}/tool.bin | wc -c); exit\n"
    status, shown = on_terminal(
        project, "recipe.toml", "--shell-on-failure", prompt=b"# ", typed=typed.encode()
    )
    assert status == 6 and "left2 variable 102400" in shown
    assert not (project.path / "recipe.lock").exists()
    assert "needs a terminal" in project.refuse(None, 2, "--shell-on-failure")


def test_keep_failed_keeps_the_files_without_their_privileges(project, archive):
    text = step("echo left > /note; chmod 4755 /note; false")
    assert "failed/rootfs" in project.refuse(text, 6, "--keep-failed", "failed")
    note = project.path / "failed/rootfs/note"
    assert (note.read_text(), note.stat().st_mode & 0o7777) == ("left\n", 0o755)

    mine = project.write("mine/file", "mine")
    project.refuse(text, 5, "--keep-failed", "mine")
    assert list(mine.parent.iterdir()) == [mine]


def test_a_step_resolves_localhost_and_opens_a_terminal(project, archive):
    image = project.build(step("hostname -i > /address; exec 3<> /dev/ptmx; ls /dev/pts > /ptys"))
    assert "127.0.0.1" in image.files["/address"].text.split()
    assert image.files["/ptys"].text.split() == ["0", "ptmx"]
    assert "/etc/hosts" not in image.files


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("false", None),
        ("wget http://files.example.com/", "with network = true"),
        ("read answer < /dev/tty", "has no terminal"),
    ],
)
def test_a_hint_comes_only_where_it_fits(project, archive, command, hint):
    said = project.refuse(step(command), 6)
    assert hint in said if hint else "hint" not in said

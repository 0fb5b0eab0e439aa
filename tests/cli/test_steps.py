"""[[run]], [[check]] and the search for secrets."""

import pytest

from support.debian import recipe
from support.machine import ARCH, needs_root, sh, tool
from support.recording import clients

pytestmark = needs_root

AGENT = '[[user]]\nname = "agent"\nuid = 1000\ngroups = ["users"]\n'


def step(kind, name, command, *lines):
    return f"[[{kind}]]\nname = \"{name}\"\ncommand = '''{command}'''\n" + "".join(
        f"{line}\n" for line in lines
    )


def test_a_runs_changes_enter_the_image(project, archive):
    steps = step(
        "run",
        "root",
        "rm /etc/debian_version; echo 1 >> /etc/group; mkfifo /pipe; echo a > /a; ln /a /b",
    ) + step(
        "run",
        "user",
        "echo $(id -u) $(id -G) $PWD $HOME $A $B > seen",
        'user = "agent"',
        'workdir = "/home/agent"',
        'env = { B = "own" }',
    )
    files = project.build(
        recipe(image='env = { A = "image", B = "image" }\nremove = ["/a"]', rest=steps + AGENT)
    ).files
    assert "/etc/debian_version" not in files and "/a" not in files
    assert files["/etc/group"].text.endswith("\n1\n")
    assert (files["/pipe"].kind, files["/b"].text) == ("pipe", "a\n")
    assert files["/home/agent/seen"].text == "1000 1000 100 /home/agent /home/agent image own\n"
    assert files["/home/agent/seen"].uid == 1000


def test_an_edit_that_hides_its_size_and_time_is_still_seen(project, archive):
    command = (
        "cp -p /etc/debian_version /tmp/old; echo 13.0 > /etc/debian_version; "
        "touch -r /tmp/old /etc/debian_version"
    )
    assert (
        project.build(recipe(rest=step("run", "sly", command))).files["/etc/debian_version"].text
        == "13.0\n"
    )


def test_a_write_through_a_mapping_is_seen_and_a_checks_is_dropped(project, archive):
    """On a tmpfs it moves neither the mtime nor the ctime."""
    program = """
        #include <fcntl.h>
        #include <sys/mman.h>
        int main(void) {
            int fd = open("/etc/debian_version", O_RDWR);
            ++*(volatile char *)mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        }
    """
    sh(tool("cc"), "-o", project.path / "bump", "-xc", "-", input=program)
    steps = [
        '[[file]]\npath = "/bump"\nsource = "bump"\n',
        step("run", "bump", "/bump"),
        step("check", "bump again", "/bump && grep -x 32.0 /etc/debian_version"),
        step("check", "unspoilt", "grep -x 22.0 /etc/debian_version"),
    ]
    assert project.build(recipe(rest="".join(steps))).files["/etc/debian_version"].text == "22.0\n"


def test_a_step_cannot_tell_whether_the_one_before_came_from_the_cache(project, archive):
    first = step("run", "first", "cat /etc/passwd; touch /etc/z /etc/a; chmod 600 /etc/group")
    look = step(
        "run", "look", "find /etc /usr/lib -type f -exec stat -c '%n %a %X %Y' {} + > /seen"
    )
    cold = project.build(recipe(rest=first + look)).files["/seen"].text
    warm = project.build(recipe(rest=first + look.replace("look", "again"))).files["/seen"].text
    assert cold == warm and "/etc/group 600 315619200 315619200" in cold


def test_a_check_sees_the_finished_image_and_changes_nothing(project, archive):
    settings = 'user = "agent"\nworkdir = "/work"\nremove = ["/etc/debian_version"]'
    command = (
        'test "$(id -un) $PWD" = "agent /work" && '
        "test ! -e /etc/debian_version -a ! -e note && touch note"
    )
    checked = project.build(
        recipe(
            image=settings,
            rest=AGENT + step("check", "one", command) + step("check", "two", command),
        )
    )
    assert checked.digest == project.build(recipe(image=settings, rest=AGENT)).digest


@pytest.mark.parametrize(
    "table, words",
    [
        (
            step("check", "broken", "echo the reason; exit 3"),
            ['[[check]] "broken"', "status 3", "the reason"],
        ),
        ('[[run]]\nname = "typo"\ncommand = ["pyhton"]\n', ['no program "pyhton"']),
        (step("run", "lost", "true", 'workdir = "/nowhere"'), ["working folder /nowhere"]),
    ],
)
def test_a_failing_step_stops_the_build(project, archive, table, words):
    for _ in range(2):  # a failure is never cached
        said = project.refuse(recipe(rest=table), 6)
        assert all(word in said for word in words), said
    assert project.json("recipe.toml", status=6)["error"]["reason"] == "exit"


def test_a_step_reruns_only_if_what_it_sees_changed(project, archive):
    def cached(text, second):
        tables = (
            f'[[file]]\npath = "/in"\ntext = "{text}"\n'
            + step("run", "a", "cp /in /a")
            + step("run", "b", second)
        )
        image = project.build(recipe(rest=tables))
        assert image.files["/a"].text == text
        return [stage.removeprefix(f"linux/{ARCH} ") for stage in image.cached_stages]

    assert cached("1", "true") == []
    assert cached("1", "true") == ["apt", "run a", "run b"]
    assert cached("1", ":") == ["apt", "run a"]
    assert cached("2", ":") == ["apt"]


def test_a_private_key_in_a_file_stops_the_build_unless_allowed(project):
    key = sh(tool("openssl"), "genpkey", "-algorithm", "ed25519").stdout
    project.write("conf/padding", "x" * 131_000 + "\n" + key)  # across the end of a chunk
    project.write("conf/parser.py", f'MARK = "{key.splitlines()[0]}"\n')
    text = '[image]\nname = "test"\n%s\n[[file]]\npath = "/conf"\nsource = "conf"\n'
    said = project.refuse(text % "", 1)
    assert "/conf/padding, from file:/conf, holds a private key" in said
    assert key.splitlines()[1] not in said and "parser.py" not in said
    assert "/conf/padding" in project.build(text % 'allow_secrets = ["/conf/pad*"]').files


def test_a_token_that_a_step_writes_stops_the_build(project, archive):
    table = step("run", "login", "echo token=ghp_$(seq -s '' 10 27) > /root/.config")
    for _ in range(2):  # also when the step comes from the cache
        said = project.refuse(recipe(rest=table), 1)
        assert "/root/.config, from run:login, holds a GitHub token" in said and "ghp_" not in said
    project.build(recipe(image='remove = ["/root/.config"]', rest=table))


def test_tool_caches_go_only_where_a_step_wrote_them(project, archive):
    noise = "cat /proc/sys/kernel/random/uuid >"
    stage = '[stage.tools.apt]\nsuite = "test"\nupdates = false\npackages = []\n'
    stage += step(
        "stage.tools.run",
        "fill",
        f"mkdir -p /env/pkgs/cache /env/conda-meta && {noise} /env/pkgs/cache/state && "
        "echo kept > /env/tool",
    )
    files = '[[file]]\npath = "/env"\nstage = "tools"\nsource = "/env"\n'
    files += '[[file]]\npath = "/root/.cache/pip/own"\ntext = "own"\n'
    last = step(
        "run",
        "last",
        f"mkdir -p /root/.npm/_logs /root/.cache/huggingface; {noise} /root/.npm/_logs/log; "
        f"{noise} /root/.cache/pip/new; {noise} /etc/machine-id; touch /root/.cache/huggingface/m",
    )
    image = project.build(recipe(rest=files + last + stage), "--check-reproducible")
    left = {
        path
        for path, entry in image.files.items()
        if path.startswith(("/root/", "/env/")) and entry.kind == "file"
    }
    assert left == {"/env/tool", "/root/.cache/pip/own", "/root/.cache/huggingface/m"}
    assert image.files["/etc/machine-id"].text == ""


def test_a_steps_commits_are_reproducible_and_its_stashes_stay(project, archive):
    archive.publish(clients())
    script = """
        git init -q /r && cd /r && git config user.name a && git config user.email a@example.com
        echo 0 > f && git add f && git commit -qm first
        echo 1 > f && git stash -q && echo 2 > f && git stash -q
        GIT_COMMITTER_DATE="@2000000000 +0100" git checkout -qb other
        """
    look = "cd /r && git stash list --format=%ct > /seen && git reflog -1 --date=raw >> /seen"
    image = project.build(
        recipe("clients", rest=step("run", "make", script) + step("run", "look", look))
    )
    epoch = project.lock()["epoch"]
    first, second, moved = image.files["/seen"].text.splitlines()
    assert first == second == str(epoch)
    assert f"HEAD@{{{epoch} +0000}}: checkout" in moved


def test_a_crontabs_heading_loses_the_time_of_the_build(project, archive):
    table = "# DO NOT EDIT\n# (- installed on {})\n* * * * * job installed on Monday\n"
    write = f"printf '{table.format('Sat Dec 26 10:00:00 2020')}' > /var/spool/cron/crontabs/root"
    image = project.build(
        recipe(rest=step("run", "cron", f"mkdir -p /var/spool/cron/crontabs && {write}"))
    )
    assert image.files["/var/spool/cron/crontabs/root"].text == table.format(
        image.config["created"]
    )

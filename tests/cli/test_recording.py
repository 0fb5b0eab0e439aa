"""Steps with a network: recorded when locking, and replayed when building."""

import hashlib
import json
import shutil

from support.debian import recipe
from support.gate import KEYS
from support.machine import needs_root
from support.recording import (
    LARGE,
    SECURE_SITE,
    SITE,
    build_afresh,
    build_from_vendor,
    clients,
    kept_text,
    recorded_pins,
    run,
)

pytestmark = needs_root


def fetching(*names):
    return recipe(rest="".join(run(name, f"wget -q {SITE}/{name}") for name in names))


def test_a_download_is_pinned_and_replayed(project, site):
    image = project.build(fetching("tool.bin"))
    pin = recorded_pins(project)["tool.bin"]
    assert (pin["url"], pin["sha256"]) == (f"{SITE}/tool.bin", hashlib.sha256(LARGE).hexdigest())
    assert image.files["/tool.bin"].content == LARGE
    assert site.requests == ["/tool.bin"]
    assert build_afresh(project).digest == image.digest
    assert build_from_vendor(project).digest == image.digest
    assert site.requests == ["/tool.bin"] * 2


def test_curl_into_sh_over_https_needs_no_ca_bundle(project, archive, site):
    archive.publish(clients())
    (site.path / "install.sh").write_text(f"curl -fsS -o /opt-tool {SECURE_SITE}/tool.bin\n")
    image = project.build(
        recipe("clients", rest=run("get", f"curl -fsS {SECURE_SITE}/install.sh | sh"))
    )
    assert image.files["/opt-tool"].content == LARGE
    plain = project.build_named(project.write("plain.toml", recipe("clients")), output="plain")
    assert set(image.files) - set(plain.files) == {"/opt-tool"}

    (site.path / "install.sh").write_text("echo a newer installer")
    assert [build_afresh(project).digest for _ in range(2)] == [image.digest] * 2
    assert build_from_vendor(project).digest == image.digest


def test_an_unapproved_server_is_refused_and_sees_nothing(project, site, serve):
    stranger = serve(site.path)
    said = project.refuse(recipe(rest=run("get", f"wget {stranger.url}/tool.bin")), 6)
    assert "a step reaches only HTTP and HTTPS" in said
    assert stranger.requests == []
    assert not (project.path / "recipe.lock").exists()


def test_a_refusal_fails_the_lock_even_if_the_step_goes_on(project, site):
    command = "wget http://other.example.com/tool.bin || true"
    said = project.refuse(recipe(rest=run("get", command)), 1, "--fetch-log", "log")
    assert 'recipe.toml:9: [[run]] "get": http://other.example.com/tool.bin is not approved' in said
    last = json.loads((project.path / "log").read_text().splitlines()[-1])
    assert (last["url"], last["outcome"]) == ("http://other.example.com/tool.bin", "refused")
    assert site.requests == []


def test_a_miss_names_the_line_the_url_and_the_command(project, site):
    project.write("wanted", "tool.bin")
    text = recipe(
        rest=run("get", f"wget -q {SITE}/$(cat /wanted) || true")
        + '[[file]]\npath = "/wanted"\nsource = "wanted"\n'
    )
    project.build(text)
    project.write("wanted", "other.bin")
    said = project.refuse(None, 3)
    assert f'recipe.toml:9: [[run]] "get": GET {SITE}/other.bin is not in the lock' in said
    assert "run `imgbuild lock recipe.toml`" in said
    assert site.requests == ["/tool.bin"]

    moved = project.run("lock", "recipe.toml").stdout.splitlines()
    assert sorted(line.split()[:2] for line in moved) == [["+", "other.bin"], ["-", "tool.bin"]]
    assert "/other.bin" in build_afresh(project).files


def test_an_edited_step_keeps_its_pins_until_they_are_updated(project, site):
    project.build(fetching("tool.bin", "other.bin"))
    before = recorded_pins(project)
    for name in ("tool.bin", "other.bin"):
        (site.path / name).write_bytes(name.encode() + LARGE)
    project.write("recipe.toml", fetching("tool.bin", "other.bin").replace("wget -q", "wget"))
    assert "is stale" in project.run("lock", "recipe.toml", "--check", status=3).stderr
    assert project.run("lock", "recipe.toml").stdout == ""
    assert recorded_pins(project) == before and len(site.requests) == 2
    project.run("lock", "recipe.toml", "--check")

    said = project.run("lock", "recipe.toml", "--verify", status=1).stderr
    assert f"{SITE}/tool.bin is now another file" in said
    (moved,) = project.run("lock", "recipe.toml", "--update", "tool.bin").stdout.splitlines()
    assert moved.startswith(f"~ tool.bin {before['tool.bin']['version']} -> ")
    assert recorded_pins(project)["other.bin"] == before["other.bin"]
    (moved,) = project.run("lock", "recipe.toml", "--update").stdout.splitlines()
    assert moved.startswith("~ other.bin")
    project.run("lock", "recipe.toml", "--verify")


def test_a_file_that_changed_under_its_url_is_rejected(project, site):
    project.build(fetching("tool.bin"))
    (site.path / "tool.bin").write_bytes(LARGE[::-1])
    shutil.rmtree(project.cache)
    assert "tool.bin" in project.refuse(None, 1, "--locked")


def test_the_lock_and_its_folder_must_agree(project, site):
    (site.path / "small").write_text("as reviewed")
    project.build(fetching("small"))
    lock, sha256 = project.path / "recipe.lock", recorded_pins(project)["small"]["sha256"]
    kept, text = project.path / "recipe.lock.d" / sha256, lock.read_text()
    kept.write_text("as tampered")
    assert "is not the file that the lock names" in project.refuse(None, 3, "--locked")
    kept.write_text("as reviewed")
    lock.write_text(text.replace(sha256, "1" * 64))
    assert f"no pin for {SITE}/small" in project.refuse(None, 3, "--locked")

    lock.write_text(text)
    project.build(recipe())
    assert not kept.parent.exists()


def test_heads_ranges_and_absent_files_replay_and_other_methods_are_refused(project, archive, site):
    archive.publish(clients())
    command = f"""
        curl -sI {SITE}/other.bin | grep -i content-length > /head
        curl -s -r 2-4 {SITE}/tool.bin > /range
        curl -s -w %{{http_code}} -o /dev/null {SITE}/absent > /absent
        curl -s -d report {SITE}/telemetry > /posted
    """
    image = project.build(recipe("clients", rest=run("probe", command)))
    assert image.files["/head"].text.split() == ["Content-Length:", str(len(LARGE))]
    assert (image.files["/range"].content, image.files["/absent"].text) == (b"\2\3\4", "404")
    assert f"POST {SITE}/telemetry is refused" in image.files["/posted"].text
    assert f"POST {SITE}/telemetry was refused" in image.result.stderr
    assert site.requests == ["/tool.bin", "/absent"]
    assert build_from_vendor(project).digest == image.digest


def test_no_credential_or_signed_url_is_shown_to_a_step_or_stored(project, site):
    token, signature, seen = "a-mirrors-own-token", "0123456789abcdef0123", []
    project.approve("files", site.url, replaces=[SITE], token_env="FILES_TOKEN")
    project.env["FILES_TOKEN"] = token

    def redirect(handler):
        seen.append((handler.headers["Authorization"], handler.headers["X-Step"]))
        location = {"Location": f"/tool.bin?X-Amz-Signature={signature}"}
        return handler.path == "/latest" and handler.answer(302, location)

    site.intercept = redirect
    (site.path / "links").write_text(f"{SITE}/tool.bin?signature={signature}")
    command = f"wget -q --header 'X-Step: own' {SITE}/latest && env > /env"
    command += f" && wget -q -O /dev/null {SITE}/links"
    image = project.build(recipe(rest=run("get", command)))
    assert image.files["/latest"].content == LARGE
    assert set(seen) == {(f"Bearer {token}", None)}
    assert token not in image.files["/env"].text + kept_text(project)
    assert signature not in kept_text(project) + json.dumps(image.provenance)

    said = project.refuse(recipe(rest=run("get", f"wget $(wget -q -O - {SITE}/links)")), 3)
    assert 'has the parameter "signature"' in said and signature not in kept_text(project)


def test_a_step_that_asks_for_another_url_each_time_is_not_locked(project, site):
    command = f"wget -q -O /tool {SITE}/tool.bin?$(cat /proc/sys/kernel/random/uuid)"
    assert "must ask for the same URLs" in project.refuse(recipe(rest=run("get", command)), 3)
    assert not (project.path / "recipe.lock").exists()


def test_the_provenance_has_every_answer_and_a_rebuild_needs_no_checkout(project, site, gate):
    (site.path / "api").write_text('{"latest": "1.0"}')
    site.intercept = lambda handler: (
        handler.path == "/api"
        and handler.answer(200, {"Content-Type": "application/json"}, b'{"latest": "1.0"}')
    )
    project.write("recipe.toml", fetching("tool.bin", "api"))
    project.run("lock", "recipe.toml")
    image = project.build(None, "--key", "build.key")
    assert {f"{SITE}/tool.bin", f"{SITE}/api"} <= {item["name"] for item in image.dependencies}
    site.intercept = None
    (site.path / "api").unlink()
    for path in (project.cache, project.path / "recipe.lock.d"):
        shutil.rmtree(path)
    project.run("rebuild", "out", "--policy", project.write("policy.toml", KEYS))


def test_mirrors_approve_adds_only_the_servers_that_nothing_answers_for(project, site):
    project.approve("files", site.url, replaces=[SITE, "http://more.example.com"])
    project.build(recipe(rest=run("get", f"wget {SITE}/tool.bin more.example.com/other.bin")))
    project.approve("files", site.url, replaces=[SITE])
    assert project.json("mirrors", "approve", "recipe.lock")["names"] == ["more-example-com"]
    added = project.json("mirrors")["mirrors"][-1]
    assert (added["name"], added["urls"]) == ("more-example-com", ["http://more.example.com/"])
    assert "nothing to approve" in project.run("mirrors", "approve", "recipe.lock").stdout


def test_an_ordinary_user_records_and_gets_roots_digest(project, archive, site, unprivileged):
    user = unprivileged()
    user.use(archive)
    user.approve("files", site.url, replaces=[SITE])
    text = recipe(rest=run("get", f"wget -q -P /tmp {SITE}/tool.bin", 'user = "nobody"'))
    image = user.build(text)
    assert image.files["/tmp/tool.bin"].uid == 65534
    assert project.build(text).digest == image.digest


def test_a_chroot_cannot_record(project, site):
    said = project.refuse(fetching("tool.bin"), 5, "--isolation", "chroot")
    assert "a step with a network cannot run in a chroot" in said


def test_a_link_in_place_of_the_locks_folder_is_not_followed(project, site):
    other = project.write(f"vendor/{'a' * 64}", "another lock's file")
    (project.path / "recipe.lock.d").symlink_to("vendor")
    assert "is a link or a file" in project.refuse(fetching("tool.bin"), 3)
    assert list(other.parent.iterdir()) == [other]


def test_an_edited_list_of_answers_cannot_cut_a_pinned_file_short(project, site):
    project.build(fetching("tool.bin"))
    lock = project.path / "recipe.lock"
    (pin,) = [pin for pin in project.lock()["package"] if pin["ecosystem"] == "recording"]
    answers = (project.path / "recipe.lock.d" / pin["sha256"]).read_text()
    edited = answers.replace(f'"size":{len(LARGE)}', f'"size":{len(LARGE) - 1}')
    sha256 = hashlib.sha256(edited.encode()).hexdigest()
    project.write(f"recipe.lock.d/{sha256}", edited)
    lock.write_text(lock.read_text().replace(pin["sha256"], sha256))
    assert f"no pin for {SITE}/tool.bin" in project.refuse(None, 3, "--locked")

"""A faulty mirror gives the right digest or the right error, never anything else."""

import json
import time
from email.utils import formatdate

import pytest

from support import faults
from support.debian import Deb
from support.faults import answer, on
from support.pinned import HELLO, RECIPE

# Each with the exit status and the words that it gives when nothing else helps.
FAULTS = {
    "truncates": (faults.truncate, 4, "the answer ended early"),
    "stalls": (faults.stall, 4, "stalled for 1s"),
    "hangs up": (faults.hang_up, 4, "Empty reply"),
    "flips a bit": (faults.flip, 1, "expected sha256:"),
    "sends without end": (faults.endless, 1, "sent more than"),
    "404": (answer(404), 4, "not found"),
    "429": (answer(429), 4, "answered 429"),
    "500": (answer(500), 4, "answered 500"),
    "redirects for ever": (faults.redirect(""), 4, "more than 10 redirects"),
}


def patience(name):
    return {"timeout": "1s"} if name == "stalls" else {}


@pytest.fixture
def server(pinned, serve):
    server = serve(pinned.archive.path)
    pinned.use(server.url)
    return server


@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_names_the_package_and_the_mirror(pinned, server, name):
    fault, status, words = FAULTS[name]
    server.intercept = on("hello", fault)
    pinned.use(server.url, retries=0, **patience(name))
    said = pinned.fails(status)
    assert 'package "hello" 1.0: mirror "debian"' in said
    assert words in said


@pytest.mark.parametrize("name", FAULTS)
def test_the_next_url_stands_in(pinned, server, name):
    server.intercept = on("hello", FAULTS[name][0])
    pinned.use(server.url, pinned.archive.url, **patience(name))
    pinned.builds()
    assert server.requests[0] == f"/{HELLO.path}"


@pytest.mark.parametrize("name", ["truncates", "stalls", "hangs up", "flips a bit", "429", "500"])
def test_a_passing_fault_is_retried(pinned, server, name):
    server.intercept = on("hello", FAULTS[name][0], times=1)
    pinned.use(server.url, retries=6, **patience(name))
    pinned.builds()
    assert server.requests.count(f"/{HELLO.path}") >= 2


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (403, 1), (404, 1)])
def test_retries_are_bounded_and_only_for_what_may_pass(pinned, server, status, requests):
    server.intercept = answer(status)
    pinned.use(server.url, retries=2)
    pinned.fails(4)
    assert server.requests.count(f"/{HELLO.path}") == requests


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_obeyed(pinned, server, form):
    times = []

    def throttle(handler):
        times.append(time.time())
        when = 1 if form == "seconds" else formatdate(time.time() + 2, usegmt=True)
        return len(times) == 1 and answer(429, retry_after=when)(handler)

    server.intercept = throttle
    pinned.builds()
    assert times[1] - times[0] >= 0.99


def test_a_mirror_that_asks_for_an_hour_is_given_up(pinned, server):
    server.intercept = on("hello", answer(503, retry_after=3600))
    assert "answered 503" in pinned.fails(4, timeout=600)
    assert server.requests.count(f"/{HELLO.path}") == 1


@pytest.mark.parametrize("lies", [False, True], ids=["truthfully", "from the wrong place"])
def test_a_download_resumes_where_it_broke(pinned, server, lies):
    step, size, starts = 30_000, len(HELLO.content), []

    def in_pieces(handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        starts.append(start)
        if lies and len(starts) > 2:
            return False
        start -= lies and start > 0
        part = {"content_range": f"bytes {start}-{size - 1}/{size}"} if start else {}
        faults.begin(handler, 206 if start else 200, size - start, **part)
        handler.wfile.write(HELLO.content[start : start + step])
        return faults.hang_up(handler)

    server.intercept = in_pieces
    pinned.builds()
    assert starts == ([0, step, 0] if lies else list(range(0, size, step)))


def test_a_url_that_is_down_goes_last(pinned, server):
    names = [f"p{n}" for n in range(30)]
    debs = [Deb(name, files={f"/{name}": name}) for name in names]
    pinned.archive.publish(Deb("hello", depends=", ".join(names)), *debs, essential=False)
    (pinned.project.path / "recipe.lock").unlink()
    server.intercept = answer(500)
    pinned.use(server.url, pinned.archive.url)
    pinned.project.build()
    assert server.requests == ["/dists/test/InRelease"]


def test_an_index_without_end_is_cut_off(pinned, server):
    server.intercept = faults.endless
    pinned.use(server.url, max_size="1MiB")
    said = pinned.project.run("lock", "recipe.toml", "--update", status=1).stderr
    assert 'mirror "debian": dists/test/InRelease: the server sent more than 1' in said


def test_a_pin_over_the_size_limit_is_not_asked_for(pinned, server):
    pinned.use(server.url, max_size="1KiB")
    assert "raise the mirror's max_size" in pinned.fails(1)
    assert server.requests == []


def test_the_error_lists_what_each_url_said(pinned, server, serve):
    other = serve(pinned.archive.path)
    server.intercept, other.intercept = answer(500), on("hello", faults.flip)
    pinned.use(server.url, other.url, retries=0)
    said = pinned.fails(1)
    assert f"{server.url}/{HELLO.path}: the server answered 500" in said
    assert f"{other.url}/{HELLO.path}: expected sha256:" in said


def test_the_fetch_log_has_a_line_for_each_request(pinned, server):
    server.intercept = on("hello", answer(500), times=1)
    (pinned.project.path / "recipe.lock").unlink()
    pinned.project.build(RECIPE, "--fetch-log", "log")
    log = [json.loads(line) for line in (pinned.project.path / "log").read_text().splitlines()]
    assert [line["url"] for line in log] == [server.url + path for path in server.requests]
    assert [line["status"] for line in log] == [200, 200, 500, 200]
    assert {(line["mirror"], line["method"], line["outcome"]) for line in log} == {
        ("debian", "GET", "answered")
    }
    assert log[-1]["bytes"] == len(HELLO.content)


@pytest.mark.parametrize("path", ["no/folder/log", "/dev/full"])
def test_a_fetch_log_that_cannot_be_written_stops_the_build(pinned, path):
    assert path in pinned.fails(5, "--fetch-log", path)


def test_offline_sends_nothing_and_still_reads_folders(pinned, server):
    assert "--offline forbids" in pinned.fails(4, "--offline")
    pinned.use(server.url, pinned.archive.url)
    pinned.builds("--offline")
    assert server.requests == []

"""Where requests may go, and where credentials may. Every server here is on loopback."""

import base64
import json
import platform
import shutil
from urllib.parse import urlsplit

import pytest

from support.faults import answer, on, record_header, redirect
from support.machine import tool
from support.pinned import HELLO, RECIPE
from support.tls import make_certificate, use_tls

SECRET = "correct-horse-battery"
BASIC = base64.b64encode(f"ci:{SECRET}".encode()).decode()
LOGINS = {
    "password": ({"username": "ci", "password_env": "MIRROR_SECRET"}, f"Basic {BASIC}"),
    "token": ({"token_env": "MIRROR_SECRET"}, f"Bearer {SECRET}"),
}


@pytest.fixture
def own(pinned, serve):
    server = serve(pinned.archive.path)
    pinned.use(server.url)
    return server


@pytest.fixture
def other(pinned, serve):
    return serve(pinned.archive.path)


@pytest.fixture
def proxy(pinned, serve):
    """It answers for any host from the archive, and so connects to none."""
    server = serve(pinned.archive.path)
    server.intercept = lambda handler: setattr(handler, "path", urlsplit(handler.path).path)
    return server


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), "server")


def test_a_redirect_to_an_unapproved_server_is_not_followed(pinned, own, other):
    own.intercept = on("hello", redirect(other.url))
    said = pinned.fails(1, "--fetch-log", "log")
    assert 'package "hello" 1.0: mirror "debian"' in said
    assert f"the redirect to {other.url}/{HELLO.path} is not approved" in said
    assert f"--update --host {other.url}" in said
    assert said.count(f"{other.url}/{HELLO.path}") == 1
    refusal = json.loads((pinned.project.path / "log").read_text().splitlines()[1])
    assert (refusal["outcome"], refusal["redirected_from"]) == (
        "refused",
        f"{own.url}/{HELLO.path}",
    )

    pinned.use(own.url, pinned.archive.url)
    pinned.builds()
    assert other.requests == []


def test_each_redirect_is_checked_again(pinned, own, other, serve):
    third = serve(pinned.archive.path)
    own.intercept, other.intercept = redirect(other.url), redirect(third.url)
    pinned.use(own.url, hosts=[other.url])
    assert "is not approved" in pinned.fails(1)
    assert other.requests and not third.requests
    pinned.use(own.url, hosts=[other.url, third.url])
    pinned.builds()


@pytest.mark.parametrize("place", ["/archive", "/approved-not", "/approved/%2e%2e/archive"])
def test_a_redirect_stays_beneath_the_approved_path(pinned, serve, place):
    server = serve(pinned.archive.path.parent)
    server.intercept = on("hello", answer(302, location=f"{place}/{HELLO.path}"), times=1)
    pinned.use(f"{server.url}/approved")
    assert "is not approved" in pinned.fails(1)
    assert all(path.startswith(("/approved/pool", "/approved/by-hash")) for path in server.requests)


def test_a_redirect_never_leads_to_a_file(pinned, own):
    own.intercept = redirect(pinned.archive.url)
    pinned.use(own.url, pinned.archive.url)
    pinned.builds("--fetch-log", "log")
    assert "is not approved: it is a file" in (pinned.project.path / "log").read_text()


def test_a_path_in_the_lock_cannot_leave_the_mirror(pinned):
    lock = pinned.project.path / "recipe.lock"
    lock.write_text(lock.read_text().replace('"pool/', '"../pool/'))
    pinned.use(f"{pinned.archive.url}/dists")
    assert 'contains ".."' in pinned.fails(3)


def test_https_is_never_given_up(pinned, own, other, identity):
    use_tls(own, *identity).intercept = redirect(other.url)
    pinned.use(own.url, hosts=[other.url], ca_file=identity[0])
    assert "gives up HTTPS" in pinned.fails(1)
    assert other.requests == []


def test_a_wildcard_does_not_admit_a_loopback_address(pinned, own, other):
    named = other.url.replace("127.0.0.1", "files.localhost")
    own.intercept = redirect(named)
    pinned.use(own.url, hosts=[named.replace("files", "*")])
    assert "leads to the loopback address" in pinned.fails(1)
    assert other.requests == []
    pinned.use(own.url, hosts=[named])
    pinned.builds()


def test_a_private_ca_must_be_named(pinned, own, identity):
    pinned.use(use_tls(own, *identity).url)
    assert "ca_file" in pinned.fails(4)
    pinned.use(own.url, ca_file="absent.pem")
    assert "absent.pem" in pinned.fails(3)
    pinned.use(own.url, ca_file=identity[0])
    pinned.builds()


@pytest.mark.parametrize("one_file", [False, True])
def test_a_client_certificate_goes_to_its_mirror_alone(
    pinned, own, other, identity, tmp_path, one_file
):
    certificate, key = make_certificate(tmp_path, "client")
    both = tmp_path / "both.pem"
    both.write_text(certificate.read_text() + key.read_text())
    client = {"client_cert": both} if one_file else {"client_cert": certificate, "client_key": key}
    for server in own, other:
        use_tls(server, *identity, client_ca=certificate)
    pinned.use(own.url, ca_file=identity[0], retries=0)
    pinned.fails(4)
    pinned.use(own.url, ca_file=identity[0], **client)
    pinned.builds()

    pinned.empty_cache()
    own.intercept = redirect(other.url)
    pinned.use(own.url, ca_file=identity[0], hosts=[other.url], retries=0, **client)
    pinned.fails(4)
    assert other.requests == []


@pytest.mark.parametrize("login", LOGINS)
def test_credentials_go_to_their_mirror_alone(pinned, own, other, login):
    settings, header = LOGINS[login]
    at_own, at_other = [], []
    own.intercept = lambda h: record_header("Authorization", at_own)(h) or redirect(other.url)(h)
    other.intercept = record_header("Authorization", at_other)
    pinned.use(own.url, hosts=[other.url], **settings)
    pinned.builds(env={"MIRROR_SECRET": SECRET})
    assert (at_own, at_other) == ([header], [None])


@pytest.mark.parametrize("login", LOGINS)
def test_a_secret_is_written_nowhere(pinned, own, login):
    settings, header = LOGINS[login]
    project = pinned.project
    project.env["MIRROR_SECRET"] = SECRET
    own.intercept = lambda h: h.headers["Authorization"] != header and answer(401)(h)
    pinned.use(own.url, **settings)
    (project.path / "recipe.lock").unlink()
    results = [project.build(RECIPE, "-v", "--fetch-log", "log").result]
    results += [project.run("mirrors"), project.run("mirrors", "--json")]
    own.intercept = answer(401, f"you sent {header}".encode())
    results.append(project.run("lock", "recipe.toml", "--update", "-v", "--json", status=4))
    assert "check the secret in MIRROR_SECRET" in results[-1].stderr

    files = [*project.path.rglob("*"), *project.cache.rglob("*")]
    written = [path.read_bytes() for path in files if path.is_file()]
    written += [(result.stdout + result.stderr).encode() for result in results]
    assert not any(word.encode() in text for text in written for word in (SECRET, BASIC))


def test_a_signed_link_is_logged_without_its_token(pinned, own):
    own.intercept = on("hello", answer(302, location=f"/{HELLO.path}?token={SECRET}"), times=1)
    said = pinned.builds("-v", "--fetch-log", "log").result.stderr
    assert own.requests[-1].endswith(SECRET)
    assert SECRET not in said + (pinned.project.path / "log").read_text()


def test_a_missing_secret_is_named_before_anything_is_sent(pinned, own):
    pinned.use(own.url, token_env="MIRROR_SECRET")
    assert "needs a secret in the variable MIRROR_SECRET" in pinned.fails(3)
    assert own.requests == []


def test_the_machines_netrc_cookies_and_proxy_do_not_leak_in(pinned, own, proxy, tmp_path):
    (tmp_path / ".netrc").write_text(f"default login ci password {SECRET}\n")
    sent = set()
    once = on("hello", answer(302, location=f"/{HELLO.path}", set_cookie="a=b"), times=1)
    own.intercept = lambda handler: sent.update(handler.headers.keys()) or once(handler)
    proxies = dict.fromkeys(["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"], proxy.url)
    pinned.builds(env={"HOME": str(tmp_path), **proxies})
    assert sent == {"Host", "User-Agent", "Accept"}
    assert proxy.requests == []


def test_the_mirrors_file_names_the_proxy(pinned, own, proxy):
    file = pinned.project.mirrors_file
    file.write_text(f'proxy = "{proxy.url}"\n{file.read_text()}')
    pinned.builds(env={"no_proxy": "*"})
    assert (proxy.requests, own.requests) == ([f"{own.url}/{HELLO.path}"], [])


@pytest.mark.parametrize("proxy", ["http://ci:{}@127.0.0.1:port", "wrong://ci:{}@127.0.0.1:1"])
def test_a_mistyped_proxy_is_shown_without_its_password(pinned, own, proxy):
    pinned.use(own.url, proxy=proxy.format(SECRET), retries=0)
    said = pinned.fails(4)
    assert "cannot use the proxy 127.0.0.1" in said
    assert SECRET not in said


def test_a_lock_made_on_one_mirror_builds_on_another(pinned, own, other):
    lock = pinned.project.path / "recipe.lock"
    from_folder = lock.read_text()
    lock.unlink()
    pinned.project.run("lock", "recipe.toml")
    assert lock.read_text() == from_folder
    own.requests.clear()
    pinned.empty_cache()
    pinned.use(other.url)
    pinned.builds()
    assert (own.requests, other.requests) == ([], [f"/{HELLO.path}"])


class TestAdoption:
    @pytest.fixture
    def configure_apt(self, pinned, tmp_path):
        """Gives apt settings of its own, in which the archive is Debian's."""
        tool("apt-get")
        del pinned.project.env["IMGBUILD_MIRRORS"]
        etc, lists = tmp_path / "apt", tmp_path / "lists"
        etc.mkdir()
        lists.mkdir()
        pinned.project.env["APT_CONFIG"] = str(etc / "main.conf")
        system = platform.freedesktop_os_release()
        if system["ID"] != "debian":
            pytest.skip("only Debian's own apt has a mirror to adopt")

        def configure(uri, settings=""):
            (etc / "sources.list").write_text(f"deb {uri} {system['VERSION_CODENAME']} main\n")
            (etc / "main.conf").write_text(
                f'Dir::Etc "{etc}"; Dir::State::lists "{lists}"; Dir::Cache "{lists}"; {settings}\n'
            )

        return configure

    def test_it_is_announced_and_recorded(self, pinned, own, configure_apt):
        configure_apt(own.url)
        image = pinned.builds()
        assert f'"debian" is adopted from apt: {own.url}' in image.result.stderr
        assert '"adopted"' in (image.path / "provenance.json").read_text()

    def test_a_list_of_mirrors_is_followed(self, pinned, own, other, configure_apt, tmp_path):
        (tmp_path / "list").write_text(f"# two\n{own.url}\tpriority:1\n\n{other.url}\n")
        configure_apt(f"mirror+file:{tmp_path}/list")
        own.intercept = answer(500)
        pinned.builds()
        assert own.requests == other.requests == [f"/{HELLO.path}"]

    @pytest.mark.parametrize(
        ("settings", "variable", "is_used"),
        [
            ('Acquire::http::Proxy "PROXY";', False, True),
            ('Acquire::http::Proxy::127.0.0.1 "PROXY";', False, True),
            (
                'Acquire::http::Proxy "PROXY"; Acquire::http::Proxy::127.0.0.1 "DIRECT";',
                True,
                False,
            ),
            ("", True, True),
        ],
    )
    def test_the_proxy_is_kept(
        self, pinned, own, proxy, configure_apt, settings, variable, is_used
    ):
        configure_apt(own.url, settings.replace("PROXY", proxy.url))
        pinned.builds(env={"http_proxy": proxy.url * variable, "no_proxy": "", "NO_PROXY": ""})
        assert (bool(proxy.requests), bool(own.requests)) == (is_used, not is_used)

    @pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
    def test_its_links_do_not_reach_this_machine(self, pinned, own, other, configure_apt, host):
        configure_apt(own.url)
        own.intercept = redirect(other.url.replace("127.0.0.1", host))
        assert "leads to the loopback address" in pinned.fails(1)
        assert other.requests == []

    def test_pip_and_npm_keep_their_ca_and_proxy(self, pinned, configure_apt, tmp_path, identity):
        tool("npm")
        configure_apt(pinned.archive.url)
        ca = str(shutil.copy(identity[0], tmp_path))
        (tmp_path / "pip.conf").write_text(
            f"[global]\nindex-url = https://ci:{SECRET}@mirror.example.com/simple\n"
            f"cert = {ca}\nproxy = http://ci:{SECRET}@pip.example.com:3128\n"
        )
        (tmp_path / "npmrc").write_text(
            f"registry=https://mirror.example.com/npm/\ncafile={ca}\n"
            "https-proxy=http://npm.example.com:3128\n"
        )
        pinned.project.write(".npmrc", "registry=https://project.example.com/\n")
        env = pinned.project.env
        for name in [name for name in env if name.upper().startswith(("PIP_", "NPM_"))]:
            del env[name]
        env.update(
            PIP_CONFIG_FILE=f"{tmp_path}/pip.conf", npm_config_userconfig=f"{tmp_path}/npmrc"
        )
        shown = pinned.project.json("mirrors")
        found = {m["name"]: (m["urls"], m.get("ca_file"), m.get("proxy")) for m in shown["mirrors"]}
        assert found["pypi"] == (
            ["https://mirror.example.com/simple"],
            ca,
            "http://pip.example.com:3128",
        )
        assert found["npm"][:2] == (["https://mirror.example.com/npm/"], ca)
        assert found["npm"][2].startswith("http://npm.example.com:3128")
        assert SECRET not in json.dumps(shown)

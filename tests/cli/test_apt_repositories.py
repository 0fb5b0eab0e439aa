"""Repositories that are laid out, packed or signed otherwise than Debian's, or caught mid-sync."""

import bz2
import gzip
import hashlib
import lzma
import shutil
import tempfile
from pathlib import Path

import pytest
import zstandard

from support import faults
from support.debian import Deb, Signer, make_ar, recipe
from support.machine import ARCH
from support.pinned import HELLO, RECIPE, UNPACK_ONLY

PACKERS = {
    "": bytes,
    ".gz": lambda data: gzip.compress(data, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    ".zst": zstandard.compress,
}
FIELDS = {"md5": "MD5Sum", "sha1": "SHA1", "sha256": "SHA256", "sha512": "SHA512"}
INDEX = f"main/binary-{ARCH}/Packages"
NEWER = Deb("hello", "2.0", files={"/hello": "newer"})


class Repository:
    def __init__(self, folder, signer, project):
        self.path, self.signer, self.project = folder, signer, project
        self.use(folder.as_uri())

    def use(self, *urls, **settings):
        self.project.approve("debian", *urls, **{"keyring": self.signer.keyring, **settings})

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def publish(
        self,
        deb=HELLO,
        folder="dists/test/",
        index=INDEX,
        endings=(".gz",),
        kind="sha256",
        package_kind=None,
        detached=False,
        fields="Suite: test\n",
    ):
        self.write(deb.path, deb.content)
        package_kind = package_kind or kind
        stanza = (
            f"{deb.control}Filename: ./{deb.path}\nSize: {len(deb.content)}\n"
            f"{FIELDS[package_kind]}: {hashlib.new(package_kind, deb.content).hexdigest()}\n"
        )
        release = f"{fields}{FIELDS[kind]}:\n"
        for ending in endings:
            packed = PACKERS[ending](stanza.encode())
            digest = hashlib.new(kind, packed).hexdigest()
            self.write(folder + index + ending, packed)
            if "By-Hash" in fields:
                self.write(f"{folder}main/binary-{ARCH}/by-hash/{FIELDS[kind]}/{digest}", packed)
            release += f" {digest} {len(packed)} {index}{ending}\n"
        mode = ["--armor", "--detach-sign"] if detached else ["--clearsign"]
        signed = self.signer.gpg(*mode, input=release).encode()
        self.write(folder + "Release", release.encode())
        self.write(folder + ("Release.gpg" if detached else "InRelease"), signed)

    def locks(self, text=RECIPE, deb=HELLO):
        image = self.project.build(text)
        assert (
            self.project.lock()["package"][0]["sha256"] == hashlib.sha256(deb.content).hexdigest()
        )
        assert "/hello" in image.files
        return image.result.stderr

    def refused(self, status=1):
        said = self.project.refuse(RECIPE, status)
        assert not (self.project.path / "recipe.lock").exists()
        return said


@pytest.fixture
def repository(tmp_path, signer, project):
    return Repository(tmp_path / "repository", signer, project)


@pytest.mark.parametrize("ending", PACKERS)
def test_any_index_compression(repository, ending):
    repository.publish(endings=[ending])
    repository.locks()


def test_a_listed_form_that_the_mirror_lacks_is_passed_over(repository):
    repository.publish(endings=[".xz", ".gz"])
    (repository.path / f"dists/test/{INDEX}.xz").unlink()
    repository.locks()


def test_packages_in_zstd_as_ubuntus_are(repository):
    deb = Deb("hello", files={"/hello": "hi"})
    deb.content = make_ar(
        {
            "debian-binary": b"2.0\n",
            "control.tar.zst": zstandard.compress(deb.control_tar),
            "data.tar.zst": zstandard.compress(deb.data_tar),
        }
    )
    repository.publish(deb)
    repository.locks(deb=deb)


@pytest.mark.parametrize(("suite", "folder"), [("./", ""), ("/", ""), ("v1/deb/", "v1/deb/")])
def test_a_flat_repository(repository, suite, folder):
    repository.publish(folder=folder, index="Packages", fields="Codename: anything\n")
    repository.locks(RECIPE.replace('suite = "test"', f'suite = "{suite}"'))


def test_a_nested_suite(repository):
    repository.publish(folder="dists/test/product/7.0/")
    repository.locks(RECIPE.replace('suite = "test"', 'suite = "test/product/7.0"'))


def test_an_index_of_its_own_for_all_architectures(repository):
    deb = Deb("hello", files={"/hello": "hi"}, architecture="all")
    repository.publish(deb, index="main/binary-all/Packages")
    repository.locks(deb=deb)


@pytest.mark.parametrize(
    "fields",
    [f"Architectures: {ARCH}\n", "Architectures: all\nNo-Support-for-Architecture-all: Packages\n"],
)
def test_that_index_is_read_only_where_apt_would(repository, fields):
    repository.publish(index="main/binary-all/Packages", fields=fields)
    assert f"has no {INDEX}" in repository.refused(3)


@pytest.mark.parametrize("status", [404, 403])
def test_release_with_release_gpg(repository, serve, status):
    repository.publish(detached=True)
    server = serve(repository.path)
    server.intercept = faults.on("InRelease", faults.answer(status))
    repository.use(server.url)
    repository.locks()


def test_a_release_file_that_is_edited_or_unsigned_is_refused(repository):
    repository.publish(detached=True)
    release = repository.path / "dists/test/Release"
    release.write_text("Origin: Other\n" + release.read_text())
    assert "no valid signature" in repository.refused()
    release.with_name("Release.gpg").unlink()
    assert "is not signed" in repository.refused()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_armoured_keyring_of_several_keys(repository, tmp_path_factory, line_end):
    stranger = Signer(tmp_path_factory.mktemp("g"))
    armour = ["--armor", "--comment", "a comment", "--export"]
    strange, own = stranger.gpg(*armour), repository.signer.gpg(*armour)
    stranger.close()
    repository.publish()
    repository.use(repository.path.as_uri(), keyring=repository.project.path / "keys.asc")
    for text, status, words in [
        (strange, 1, "no valid signature"),
        (own[:200], 3, "an armoured key is damaged"),
        ("<html>Not found</html>", 3, "holds no OpenPGP public key"),
    ]:
        repository.project.write("keys.asc", text)
        assert words in repository.refused(status)
    repository.project.write("keys.asc", (strange + own).replace("\n", line_end).encode())
    repository.locks()


def test_sha512_alone_still_gives_a_sha256_pin(repository, serve):
    repository.publish(kind="sha512", fields="Acquire-By-Hash: yes\n")
    server = serve(repository.path)
    repository.use(server.url)
    repository.locks()
    repository.project.run("lock", "recipe.toml", "--verify")
    assert server.requests.count(f"/{HELLO.path}") == 1
    assert any("/by-hash/SHA512/" in path for path in server.requests)


@pytest.mark.parametrize("name", [HELLO.path, f"dists/test/{INDEX}.gz"])
def test_sha512_is_checked(repository, name):
    repository.publish(kind="sha512")
    repository.write(name, (repository.path / name).read_bytes()[:-1] + b"?")
    assert "expected sha512:" in repository.refused()


@pytest.mark.parametrize("weak", ["md5", "sha1"])
@pytest.mark.parametrize("where", ["kind", "package_kind"])
def test_weak_hashes_alone_are_refused(repository, where, weak):
    repository.publish(**{where: weak})
    assert "weak hashes" in repository.refused()


def test_a_snapshot_may_opt_out_of_valid_until(repository):
    repository.publish(fields="Valid-Until: Sat, 10 Jun 2023 08:53:33 UTC\n")
    assert "check_valid_until = false" in repository.refused()
    repository.use(repository.path.as_uri(), check_valid_until=False)
    repository.locks()


@pytest.fixture
def mid_sync(repository):
    """Call it to make the indexes newer than InRelease. It gives the InRelease still to come."""

    def publish(**options):
        in_release = repository.path / "dists/test/InRelease"
        repository.publish(**options)
        old = in_release.read_bytes()
        repository.publish(NEWER, **options)
        new = in_release.read_bytes()
        in_release.write_bytes(old)
        return new

    return publish


def test_by_hash_indexes_carry_a_lock_through_a_sync(repository, mid_sync):
    mid_sync(fields="Acquire-By-Hash: yes\n")
    repository.locks()


def test_a_mirror_may_lack_the_by_hash_folder(repository):
    repository.publish(fields="Acquire-By-Hash: yes\n")
    shutil.rmtree(repository.path / f"dists/test/main/binary-{ARCH}/by-hash")
    repository.locks()


def test_a_sync_that_ends_meanwhile_is_picked_up(repository, mid_sync, serve):
    new = mid_sync()
    server = serve(repository.path)
    server.intercept = faults.on(
        "Packages", lambda _: repository.write("dists/test/InRelease", new)
    )
    repository.use(server.url)
    assert "a later try succeeded" in repository.locks(deb=NEWER)


def test_a_sync_that_never_ends_is_refused_unless_another_url_is_sound(repository, mid_sync):
    new = mid_sync()
    assert "if the mirror is being updated" in repository.refused()
    sound = shutil.copytree(repository.path, repository.path.with_name("sound"))
    (sound / "dists/test/InRelease").write_bytes(new)
    repository.use(repository.path.as_uri(), sound.as_uri())
    repository.locks(deb=NEWER)


def test_a_release_file_damaged_on_the_way_is_fetched_again(repository, serve):
    repository.publish()
    server = serve(repository.path)
    body = (repository.path / "dists/test/InRelease").read_bytes().replace(b"test", b"tesu")
    server.intercept = faults.on("InRelease", faults.answer(200, body), times=1)
    repository.use(server.url)
    assert "no valid signature" in repository.locks()


def test_a_further_source_has_a_layout_of_its_own(repository, archive, project):
    repository.publish(folder="", index="Packages", detached=True)
    project.approve("debian", archive.url, keyring=archive.signer.keyring)
    project.approve("other", repository.path.as_uri(), keyring=repository.signer.keyring)
    source = '[[apt.source]]\nmirror = "other"\nsuite = "./"\n'
    repository.locks(recipe("hello", apt=UNPACK_ONLY, rest=source))
    assert project.lock()["package"][0]["mirror"] == "other"


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ("Suite: stable\n", 'says that it is for "stable"'),
        ("Date: Sat Jun 10 08:53:33 2023\n", None),
        ("Date: Saturday, 10-Jun-23 08:53:33 GMT\n", None),
        ("Date: Sat Jun 10 08:53:33 UTC 2023\n", "cannot read its Date"),
    ],
)
def test_what_apt_accepts_of_a_vendors_release_file(repository, fields, warning):
    repository.publish(fields=fields)
    assert (warning or "") in repository.locks()
    assert warning or repository.project.lock()["epoch"] == 1686387213


def test_sha1_may_certify_a_key_but_not_sign_a_release(repository):
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "gpg.conf").write_text("cert-digest-algo SHA1\nallow-weak-key-signatures\n")
        signer = repository.signer = Signer(home, "rsa2048")
        try:
            assert "digest algo 2," in signer.gpg("--list-packets", signer.keyring)
            repository.use(repository.path.as_uri())
            (Path(home) / "gpg.conf").write_text("digest-algo SHA1\n")
            repository.publish()
            assert "weak hash" in repository.refused()
            (Path(home) / "gpg.conf").unlink()
            repository.publish()
            repository.locks()
        finally:
            signer.close()

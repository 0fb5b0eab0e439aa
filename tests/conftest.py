import os
import tempfile
from pathlib import Path

import pytest

from support.debian import Archive, Signer
from support.gate import Gate
from support.machine import ROOT
from support.project import Project
from support.server import Server

pytest.register_assert_rewrite("support.mistakes")
pytest_plugins = [
    "support.pinned",
    "support.recording",
    "support.podman",
    "support.registry",
    "support.registry_front",
    "support.release",
    "support.quirky_registry",
    "support.sanitizers",
    "support.unprivileged",
    "support.dockerfile",  # after those that it imports
]


def pytest_addoption(parser):
    parser.addoption(
        "--update-transcripts",
        action="store_true",
        help="write what the commands print into the README and the tutorial",
    )


@pytest.fixture
def project(tmp_path):
    """An empty folder with its own cache, in which no mirror is approved yet."""
    return Project(tmp_path)


@pytest.fixture
def gate(project):
    """Keys and a policy in `project`."""
    return Gate(project)


@pytest.fixture(scope="session")
def signer():
    with tempfile.TemporaryDirectory() as home:  # short, since it holds a socket
        signer = Signer(home)
        yield signer
        signer.close()


@pytest.fixture
def archive(tmp_path, signer, project):
    """A repository with a tiny Essential set, approved in `project` as the mirror "debian"."""
    archive = Archive(tmp_path / "archive", signer)
    archive.publish()
    project.approve("debian", archive.url, keyring=signer.keyring)
    return archive


@pytest.fixture
def serve():
    """Call it with a folder to get a loopback Server that lasts as long as the test."""
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def real_cache():
    """Kept between runs, so that the real mirrors serve each file once."""
    return Path(os.environ.get("IMGBUILD_TEST_CACHE", ROOT / "build" / "real-cache"))


@pytest.fixture
def real_project(tmp_path, real_cache):
    """A project that adopts this machine's own mirrors."""
    return Project(tmp_path, cache=real_cache, adopt=True)

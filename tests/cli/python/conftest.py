import pytest

from support.debian import Archive
from support.python import Index, python_debs


@pytest.fixture(scope="session")
def python_archive(tmp_path_factory, signer):
    archive = Archive(tmp_path_factory.mktemp("python-archive"), signer)
    archive.publish(*python_debs(), essential=False)
    return archive


@pytest.fixture
def index(tmp_path, project, python_archive, signer):
    """An empty index, approved in `project` as "pypi", beside a "debian" that has Python."""
    index = Index(tmp_path / "index")
    project.approve("debian", python_archive.url, keyring=signer.keyring)
    project.approve("pypi", index.url)
    return index

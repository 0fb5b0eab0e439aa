"""Popular packages, in a few large groups: whatever uv or npm installs is installed here too."""

import json
import re
import shutil

import pytest

from support.machine import needs_root, sh, tool
from support.npm import recipe as npm_recipe
from support.npm import run_npm
from support.python import check, versions

PYPI = {
    "web": """
        aiofiles aiohttp alembic anyio asyncpg attrs bcrypt beautifulsoup4 bleach cachetools celery
        certifi cffi charset-normalizer click cryptography django djangorestframework dnspython
        email-validator fastapi flask flask-cors gevent greenlet gunicorn h11 html5lib httpcore
        httpx idna itsdangerous jinja2 lxml markupsafe oauthlib paramiko psycopg2-binary pyjwt
        pymongo pymysql pyopenssl redis requests sqlalchemy starlette tornado urllib3 uvicorn
        websockets
    """,
    "tools": """
        alive-progress arrow babel black build colorama coverage cython debugpy decorator distlib
        docopt docutils filelock flake8 gitpython hatchling hypothesis importlib-metadata isort
        jedi loguru mock more-itertools packaging pexpect pip platformdirs pluggy pre-commit
        prompt-toolkit psutil pycodestyle pygments pylint pyparsing pytest pytest-cov pytest-xdist
        rich setuptools six sphinx tabulate termcolor tomlkit tox tqdm typer virtualenv
    """,
    "data": """
        anthropic boto3 cloudpickle dill fsspec google-api-core google-auth grpcio h5py ipykernel
        ipython jmespath joblib jsonschema markdown marshmallow matplotlib msgpack nbformat
        networkx nltk numpy openai openpyxl orjson pandas pillow protobuf pydantic pypdf
        python-dateutil python-docx python-dotenv pytz pyyaml pyzmq regex reportlab ruamel-yaml
        scipy seaborn shapely simplejson sympy tenacity tiktoken toml typing-extensions xlsxwriter
        xmltodict
    """,
}
NPM = {
    "build": """
        @babel/cli browserify clean-css-cli coffeescript esbuild eslint grunt-cli gulp-cli
        html-minifier-terser jshint less postcss-cli prettier rollup sass stylelint svgo
        tailwindcss terser ts-node tsx typescript uglify-js vite webpack-cli
    """,
    "tools": """
        c8 concurrently corepack cowsay cross-env dotenv-cli http-server husky js-yaml json5
        lint-staged markdownlint-cli marked mkdirp mocha node-gyp nodemon npm-check-updates
        npm-run-all pnpm rimraf semver serve shx yarn
    """,
}


def names_in(image, ecosystem):
    prefix = f"pkg:{ecosystem}/"
    return {(c["name"], c["version"]) for c in image.components if c["purl"].startswith(prefix)}


def python_recipe(*packages, debs=("python3", "libstdc++6"), rest=""):
    return (
        f'[image]\nname = "test"\n[apt]\nsuite = "bookworm"\npackages = {json.dumps(debs)}\n'
        f"[python]\nbytecode = false\npackages = {json.dumps(packages)}\n{rest}"
    )


def test_the_lists_are_as_long_as_the_manual_says():
    assert len(set(" ".join(PYPI.values()).split())) == 150
    assert len(set(" ".join(NPM.values()).split())) == 50


@needs_root
@pytest.mark.parametrize("group", PYPI)
def test_what_uv_installs_is_installed(real_project, tmp_path, group):
    wanted = PYPI[group].split()
    image = real_project.build(python_recipe(*wanted))
    ours = set(versions(real_project).items())
    assert ours <= names_in(image, "pypi")  # which also has what they vendor
    uv, venv = [tool("uv"), "--cache-dir", tmp_path / "uv-cache"], tmp_path / "venv"
    sh(*uv, "venv", "--python", "3.11", venv)
    # Markers and Requires-Python can tell the image's patch release from this machine's.
    release = real_project.pins()["python3.11-minimal"].partition("-")[0]
    sh(*uv, "pip", "install", "--python", venv, "--python-version", release, *wanted)
    listed = json.loads(sh(*uv, "pip", "list", "--python", venv, "--format", "json").stdout)
    theirs = {(re.sub(r"[-_.]+", "-", p["name"]).lower(), p["version"]) for p in listed}
    shutil.rmtree(tmp_path)
    print(f"{group}: {len(wanted)} asked for; {len(theirs)} by uv, {len(ours)} here")
    assert set(wanted) <= dict(ours).keys()
    assert ours == theirs


@pytest.mark.parametrize("group", NPM)
def test_what_npm_installs_is_installed(real_project, tmp_path, group):
    wanted = NPM[group].split()
    image = real_project.build(npm_recipe(*wanted))
    ours = names_in(image, "npm")
    folder = tmp_path / "npm"
    folder.mkdir()
    (folder / "package.json").write_text("{}")
    run_npm(folder, "install", *wanted)
    entries = json.loads((folder / "node_modules/.package-lock.json").read_text())["packages"]
    theirs = {
        (entry.get("name", place.rpartition("node_modules/")[2]), entry["version"])
        for place, entry in entries.items()
        if "musl" not in place
    }
    shutil.rmtree(tmp_path)
    print(f"{group}: {len(wanted)} asked for; {len(theirs)} by npm, {len(ours)} here")
    assert set(wanted) <= dict(ours).keys()
    assert ours >= theirs


@needs_root
def test_irregular_packages_are_installed_with_a_warning(real_project):
    wanted = ["debugpy==1.6.6", "playwright==1.49.0", "alive-progress==3.2.0", "hexdump==3.3"]
    image = real_project.build(python_recipe(*wanted, rest=check("import hexdump, about_time")))
    for words in ("debugpy 1.6.6 is irregular", "playwright 1.49.0 is irregular", "LICENSE"):
        assert words in image.result.stderr
    assert "Requires-Python" in real_project.refuse(python_recipe("python-networkdays==1.1"), 3)


@needs_root
def test_native_code_is_compiled_for_python_and_node(real_project):
    """Debian's node-gyp needs the system's Python, which the environment hides."""
    npm = '[npm]\npackages = ["unix-dgram@2.0.6"]\nscripts = ["unix-dgram"]\nprefix = "/"\n'
    loads = '[[check]]\nname = "loads"\ncommand = ["node", "-e", "require(\'unix-dgram\')"]\n'
    debs = ("python3", "nodejs", "node-gyp", "g++", "make")
    real_project.build(python_recipe("six", debs=debs, rest=npm + loads))


@needs_root
def test_compilers_stay_in_their_stage(real_project):
    stage = '[stage.c]\napt = { suite = "bookworm", packages = ["gcc", "python3-dev"] }\n'
    rest = f'build_stage = "c"\n{stage}{check("import netifaces")}'
    image = real_project.build(python_recipe("netifaces==0.11.0", rest=rest))
    assert "netifaces" in dict(names_in(image, "pypi")) and "gcc" not in dict(
        names_in(image, "deb")
    )

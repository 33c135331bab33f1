import hashlib
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hilbertian.errors import InputError
from hilbertian.workflow.download import download


@pytest.fixture
def served(project, monkeypatch):
    """The address of the project's toy.npz on a loopback server, and its checksum."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    project.env["no_proxy"] = "127.0.0.1"
    handler = partial(SimpleHTTPRequestHandler, directory=project.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        checksum = hashlib.sha256((project.folder / "toy.npz").read_bytes()).hexdigest()
        yield f"http://127.0.0.1:{server.server_port}/toy.npz", checksum
        server.shutdown()


def test_a_run_downloads_once_and_needs_the_file_only_for_its_features(project, served):
    url, checksum = served
    project.configure(datasets={"toy": {"format": "npz", "url": url, "sha256": checksum.upper()}})
    assert project.run().computed["features"] == 1
    (copy,) = project.folder.parent.glob("user-cache/hilbertian/*/toy.npz")
    copy.unlink()
    assert not project.run().computed
    assert not copy.exists()


@pytest.mark.parametrize(
    ("name", "checksum", "message"), [("toy.npz", "0" * 64, "checksum"), ("gone", None, "404")]
)
def test_a_failed_download_leaves_nothing(served, tmp_path, name, checksum, message):
    with pytest.raises(InputError, match=message):
        download(served[0].replace("toy.npz", name), checksum, tmp_path / "toy.npz")
    assert not list(tmp_path.iterdir())


def test_no_connection_names_the_way_round(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/toy.npz"
        with pytest.raises(InputError, match=r"connection to 127\.0\.0\.1 failed.*HILBERTIAN_DATA"):
            download(url, None, tmp_path / "toy.npz")
    assert not list(tmp_path.iterdir())

import gzip
import hashlib
import re
import socket
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hilbertian.errors import InputError
from hilbertian.study.steps.downloads import Download, download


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


@pytest.mark.slow
def test_a_run_downloads_once_and_needs_the_file_only_for_its_features(project, served):
    url, checksum = served
    project.configure(datasets={"toy": {"format": "npz", "url": url, "sha256": checksum.upper()}})
    assert project.run().computed["features"] == 1
    (copy,) = project.folder.parent.glob("user-cache/hilbertian/*/toy.npz")
    copy.unlink()
    assert not project.run().computed
    assert not copy.exists()


def test_a_small_download_that_is_not_the_data_is_fetched_again(project, served):
    file = project.folder / "toy.npz"
    data = file.read_bytes()
    file.write_text('{"error": "quota"}')
    project.configure(datasets={"toy": {"format": "npz", "url": served[0]}})
    assert "downloads it again" in project.run(ok=False).stderr
    file.write_bytes(data)
    assert project.run("--until", "features").computed["features"] == 1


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


@pytest.fixture
def answer(monkeypatch):
    """Gives the address of a loopback server that answers one request so."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(body, **headers):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                for name, value in headers.items():
                    self.send_header(f"Content-{name}", value)
                self.end_headers()
                self.wfile.write(body)

        server.RequestHandlerClass = Handler
        threading.Thread(target=server.handle_request, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/my données"

    with ThreadingHTTPServer(("127.0.0.1", 0), None) as server:
        yield serve


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        (b"\n<!DOCTYPE HTML>\n<html>Try later", {}, "a web page"),
        (b"<?xml version='1.0'?><!-- hello -->\n<html>", {}, "a web page"),
        (b"a,b", {"Length": 100}, "broke off"),
        (b"a,b", {"Encoding": "gzip"}, "which it is not"),
    ],
)
def test_what_is_not_the_file_is_not_kept(answer, tmp_path, body, headers, message):
    with pytest.raises(InputError, match=message):
        download(answer(body, **headers), None, tmp_path / "t.csv")
    assert not list(tmp_path.iterdir())


def test_an_error_page_that_an_earlier_release_kept_is_fetched_again(tmp_path):
    fetch = Download("t.csv", tmp_path, "http://127.0.0.1/t.csv", None)
    fetch.path.parent.mkdir()
    for text, is_stored in (("<html>Try later", False), ("<id>,html\n", True)):
        fetch.path.write_text(text)
        assert fetch.is_fetched() == is_stored


@pytest.mark.parametrize("encoding", ["gzip", "x-gzip"])
def test_only_an_encoding_that_is_not_the_files_own_is_undone(answer, tmp_path, encoding):
    packed = gzip.compress(b"a,b")
    for name, content in (("t.csv.gz", packed), ("t.csv", b"a,b")):
        checksum = hashlib.sha256(content).hexdigest()
        download(answer(packed, Encoding=encoding), checksum, tmp_path / name)
        assert (tmp_path / name).read_bytes() == content


@pytest.mark.slow
@pytest.mark.pretrained
def test_a_model_that_the_hub_lacks_stops_the_run_before_the_features(project, served):
    hub = {"HF_ENDPOINT": served[0].removesuffix("/toy.npz"), "HF_HOME": str(project.folder / "hf")}
    project.env = {k: v for k, v in project.env.items() if not k.startswith("HF_")} | hub
    project.python = sys.executable  # the hub's client reads its settings when it is imported
    (project.folder / "t.csv").write_text("body,topic\npurr,cats\nbark,dogs\n")
    texts = {"format": "table", "path": "t.csv", "text": "body", "embedding": "some/model"}
    done = project.configure(datasets={"texts": texts}).run(ok=False)
    assert re.search(r"Error in fetch for texts.*\n.*the model 'some/model'", done.stderr, re.I)
    assert not done.computed

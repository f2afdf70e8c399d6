import functools
import hashlib
import http.server
import threading
import zipfile

import pytest

import jaxrec
from jaxrec.data.io.datasets import DATASETS, Download


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Serves a tiny stand-in for ml-100k on the loopback address."""
    path = tmp_path / "served.zip"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("ml-100k/u.data", "1\t10\t5\t0\n2\t20\t1\t0\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        download = Download(url, hashlib.md5(path.read_bytes()).hexdigest(), "ml-100k/u.data")
        monkeypatch.setitem(DATASETS, "ml-100k", download)
        monkeypatch.setenv("JAXREC_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_a_name_downloads_once(archive, run, tmp_path):
    assert run("train", model="popularity", ratings="ml-100k", out=tmp_path / "m.npz")[0] == 0
    assert jaxrec.load(tmp_path / "m.npz").items.tolist() == ["10", "20"]
    archive.unlink()
    assert len(jaxrec.read_feedback(jaxrec.fetch_dataset("ml-100k"))) == 2


def test_failures_are_explained(archive):
    archive.write_bytes(b"something else")
    with pytest.raises(jaxrec.InputError, match="checksum"):
        jaxrec.fetch_dataset("ml-100k")
    archive.unlink()
    with pytest.raises(jaxrec.InputError, match="Cannot fetch"):
        jaxrec.fetch_dataset("ml-100k")
    with pytest.raises(jaxrec.InputError, match="ml-1m"):
        jaxrec.fetch_dataset("ml-2k")

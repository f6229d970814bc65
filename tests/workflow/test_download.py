"""QUOSR's public test functions, downloaded from a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from askfit.studies.common.data.corpus import read_dataset
from support.configs import load_config
from support.project import Project

CONTENT = b'{"EQ": "2*x1", "Skeleton": "C*x1", "XT": [4, 5]}\n'
EXTERNAL = "results/tiny/data/quosr/external.parquet"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(404 if self.path == "/absent" else 200)
            self.end_headers()
            self.wfile.write(CONTENT if self.path == "/right" else b"<html>Please log in.</html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def downloading(server, path):
    return {
        "quosr.test.download": True,
        "quosr.test.url": f"http://127.0.0.1:{server.server_port}/{path}",
        "quosr.test.sha256": hashlib.sha256(CONTENT).hexdigest(),
    }


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path)
    project.environment["no_proxy"] = "127.0.0.1"
    return project


@pytest.mark.parametrize(
    ("preset", "changes", "downloads"),
    [
        ("paper", {}, True),
        ("paper", {"quosr.test.file": "copy.jsonl"}, False),
        ("paper", {"quosr.test.download": False}, False),
        ("demo", {"preset": "demo"}, False),
        ("demo", {"preset": "demo", "quosr.test.download": "true"}, True),
    ],
)
def test_only_the_paper_preset_downloads_by_default(preset, changes, downloads):
    assert load_config(preset, changes).downloads_test_file == downloads


def test_the_file_is_fetched_once_and_a_copy_of_it_reruns_nothing(project, server):
    project.configure(downloading(server, "right"))
    assert "download_test_file" in project.stale(EXTERNAL) and not server.requests
    project.run(EXTERNAL, "--cores", 1)
    assert server.requests == ["/right"]
    assert read_dataset(project.folder / EXTERNAL).target.tolist() == ["C*x1"]

    assert project.configure(downloading(server, "mirror")).stale(EXTERNAL) == set()
    (project.folder / "copy.jsonl").write_bytes(CONTENT)
    assert project.configure({"quosr.test.file": "copy.jsonl"}).stale(EXTERNAL) == set()


@pytest.mark.parametrize(
    ("path", "cause"), [("absent", "Not Found"), ("portal", "has the SHA-256")]
)
def test_without_the_file_no_job_starts(project, server, path, cause):
    project.configure(downloading(server, path))
    output = project.run("--cores", 1, "--keep-going", succeeds=False)
    assert cause in output and "name the copy in quosr.test.file" in output
    assert "Traceback" not in output and not (project.folder / "results").exists()

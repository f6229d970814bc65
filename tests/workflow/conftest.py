import fcntl
import json

import pytest

from support.project import Project

ROWS = [
    {"EQ": "1.5*x1+-2.0", "Skeleton": "C*x1+C", "XT": [[3.5], [-4.0], [4.5]]},
    {"EQ": "2.0*log(0.5*x1)+1.0", "Skeleton": "C*log(C*x1)+C", "XT": [[3.2], [-3.8]]},
    {"EQ": "0.7", "Skeleton": "C", "XT": [[3.1], [-4.9]]},
]


@pytest.fixture(scope="session")
def complete():
    """Changes to the tiny config that turn every optional stage on."""
    return {"quosr.test.file": "my test.jsonl", "baselines.pysr.enabled": True}


@pytest.fixture(scope="session")
def finished(tmp_path_factory, complete, worker_id):
    """A whole run, the real PySR included, made once for all of pytest's processes.

    Copy it before changing it.
    """
    shared = tmp_path_factory.getbasetemp()
    shared = shared if worker_id == "master" else shared.parent
    project, printed = Project(shared / "a run"), shared / "printed.txt"
    with (shared / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not project.folder.exists():
            Project.create(project.folder, complete)
            (project.folder / "my test.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
            printed.write_text(project.run("--cores", 2))
    project.output = printed.read_text()
    return project


@pytest.fixture
def copied(finished, tmp_path):
    return finished.copy(tmp_path / "copy")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "finished" in item.fixturenames:  # so that few processes stand waiting for it
            group = "reruns" if item.path.name == "test_reruns.py" else "results"
            item.add_marker(pytest.mark.xdist_group(group))

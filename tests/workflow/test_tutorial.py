"""The pipeline's tutorial and the README's picture, held to a real run at tiny size."""

import doctest
import re
import shlex
import subprocess

from stages import ARROWS

from support.configs import ROOT


def test_the_tutorials_commands_print_what_it_shows(copied):
    text = (ROOT / "docs/pipeline/tutorial.md").read_text("utf-8")
    sessions = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    sessions = re.sub(r"(preset=|results/)demo", r"\1tiny", sessions)
    examples = re.findall(r"^\$ (.*)\n([^$]*)", sessions, re.MULTILINE)
    assert len(examples) >= 8
    for command, shown in examples:
        program, *arguments = shlex.split(command)
        if program == "snakemake":
            printed = copied.run(*arguments)
        else:
            options = {"cwd": copied.folder, "env": copied.whole_environment, "text": True}
            printed = subprocess.check_output([program, *arguments], **options)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), (command, printed)
        if "out of date" in shown:
            assert not re.search(r"^(pretrain_|run_pysr|\w*quosr)", printed, re.MULTILINE)


def test_every_arrow_of_the_picture_is_a_dependency_between_rules(finished):
    graph = finished.run("--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}

    def downstream(rule):
        direct = {target for source, target in edges if source == rule}
        return direct.union(*map(downstream, direct))

    assert [arrow for arrow in ARROWS if arrow[1] not in downstream(arrow[0])] == []

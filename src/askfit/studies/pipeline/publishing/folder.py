"""The published folder: adding a study to it, and remaking what follows from its tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from askfit.api.style import save
from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.studies.common.claims.rule import Claim, judged
from askfit.studies.pipeline.catalogue import (
    DRAWINGS,
    PARTS,
    STUDIES,
    published_drawings,
    shares_tables,
    tables_to_join,
)
from askfit.studies.pipeline.config import Config, validate_config
from askfit.studies.pipeline.publishing.arms import check_comparable, concatenated, joined
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.srne.claims import srne_claims

MOST_BYTES = 10_000_000
CLAIMS_BYTES = 50_000  # room kept for claims.csv
# The keys under `test` that name files.
PATH_KEYS = {"quosr": ["file"], "engine": ["rows", "formulas", "nist", "measured", "several"]}


@dataclass(frozen=True)
class Published:
    """Every file's name starts with its study's, except that of claims.csv."""

    folder: Path

    @property
    def studies(self) -> list[str]:
        return [study for study in STUDIES if self._run_file(study, "config.yaml").exists()]

    @property
    def runs(self) -> list[str]:
        """The studies, and then any of their parts that were published after them."""
        return [run for run in [*STUDIES, *PARTS] if self._run_file(run, "config.yaml").exists()]

    def config(self, study: str) -> Config:
        return validate_config(yaml.safe_load(self._run_file(study, "config.yaml").read_bytes()))

    def record(self, study: str) -> dict[str, Any]:
        return json.loads(self._run_file(study, "record.json").read_bytes())

    def drawings(self) -> dict[str, str]:
        """Each figure that is there, and the run that made it. Earlier releases made fewer."""
        return {
            name: run
            for run in self.runs
            for name in published_drawings(run)
            if f"plot_{name}" in self.record(run)["rules"] or shares_tables(run)
        }

    def tables(self, study: str) -> dict[str, pd.DataFrame]:
        return {path.stem: pd.read_csv(path) for path in self.folder.glob(f"{study}_*.csv")}

    def add(
        self,
        study: str,
        tables: Sequence[Path],
        figures: Sequence[Path],
        config: Config,
        record: Mapping[str, Any],
    ) -> None:
        """Replaces the files of a study, or of a part of one. If they would not fit, none."""
        files = {self.folder / path.name: path.read_bytes() for path in tables}
        files |= {self.folder / "figures" / path.name: path.read_bytes() for path in figures}
        files[self._run_file(study, "record.json")] = f"{json.dumps(record, indent=1)}\n".encode()
        files[self._run_file(study, "config.yaml")] = _without_folders(config).encode()
        kept = [path for path in self.folder.rglob("*.*") if path not in files]
        size = sum(map(len, files.values())) + sum(path.stat().st_size for path in kept)
        if size + CLAIMS_BYTES > MOST_BYTES:
            raise AskfitError(
                f"{self.folder} would hold {size / 1e6:.1f} MB, and its limit is "
                f"{MOST_BYTES / 1e6:g}. Lower figures.dpi. Nothing was written."
            )
        for path, content in files.items():
            write_file(path, content)
        for name in (name for name, part in PARTS.items() if part.study == study):
            for superseded in self.folder.glob(f"runs/{name}_*"):
                superseded.unlink()
        self.write_claims()

    def check_joinable(self, part: str, config: Config) -> None:
        """Refuse a part whose study is not published, or was with other settings."""
        if (study := PARTS[part].study) not in self.studies:
            raise AskfitError(
                f"{self.folder} has no study for {part} to join. Use publish_{study}."
            )
        check_comparable(self.config(study), config)

    def join(
        self, part: str, tables: Sequence[Path], config: Config, record: Mapping[str, Any]
    ) -> None:
        """Put a part's arms in its study's tables, and draw its figures from those."""
        self.check_joinable(part, config)
        texts = {path.stem: joined(self.folder / path.name, path) for path in tables}
        self._add_with_figures(part, texts, config, record)

    def publish(
        self, study: str, tables: Sequence[Path], config: Config, record: Mapping[str, Any]
    ) -> None:
        """Replace a study or a part. Its extras' rows join its tables, and so its figures."""
        texts = {name: concatenated(paths) for name, paths in tables_to_join(tables).items()}
        self._add_with_figures(study, texts, config, record)

    def _add_with_figures(
        self, run: str, tables: Mapping[str, str], config: Config, record: Mapping[str, Any]
    ) -> None:
        with TemporaryDirectory() as folder:
            draft = Published(Path(folder))
            for name, text in tables.items():
                write_file(draft.folder / f"{name}.csv", text)
            for name in published_drawings(run):
                draft._draw(name, config)
            files = [sorted(draft.folder.glob(pattern)) for pattern in ("*.csv", "figures/*")]
            self.add(run, files[0], files[1], config, record)

    def claims(self) -> pd.DataFrame:
        """Of the papers whose study is published, each at the scale of its own run."""
        claims: list[Claim] = []
        if "quosr" in self.studies:
            config = self.config("quosr")
            claims += quosr_claims(self.tables("quosr"), config.quosr, config.preset)
        if "srne" in self.studies:
            config = self.config("srne_pareto" if "srne_pareto" in self.runs else "srne")
            claims += srne_claims(self.tables("srne"), config.srne, config.preset)
        return judged(claims)

    def write_claims(self) -> None:
        if len(claims := self.claims()):
            write_file(self.folder / "claims.csv", claims.to_csv(index=False, float_format="%.6g"))

    def redraw(self, run: str, name: str) -> None:
        self._draw(name, self.config(run))

    def _draw(self, name: str, config: Config) -> None:
        draw = DRAWINGS[name]
        paths = [self.folder / f"{table}.csv" for table in draw.tables]
        if missing := [path for path in paths if not path.exists()]:
            raise AskfitError(f"{name} needs {missing[0]}, which is missing.")
        figure = draw([pd.read_csv(path) for path in paths], draw.options(config, extras=True))
        save(figure, [self.folder / f"figures/{name}.png"], config.figures.dpi)

    def _run_file(self, study: str, name: str) -> Path:
        return self.folder / "runs" / f"{study}_{name}"


def _without_folders(config: Config) -> str:
    """Outside files keep only their names, since their paths belong to one machine."""
    values = config.model_dump(mode="json")
    for section, keys in PATH_KEYS.items():
        test = values[section]["test"]
        test |= {key: Path(test[key]).name for key in keys if test[key]}
    for files in values["predictions"].values():
        files |= {test_set: Path(name).name for test_set, name in files.items()}
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100)

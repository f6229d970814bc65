from askfit.figures.catalogue import STUDIES
from askfit.publishing.folder import Published
from tables import engine
from tables.cells import Rows


def headlines(published: Published) -> Rows:
    yield ["Measure", "Value, with its 95% interval"]
    rows = engine.cells(published, subset="all", arm="engine", protocol=engine.FULL)
    solved = rows.interval("solved", test_set="rows")
    seconds = rows.value("seconds", 1, test_set="rows")
    yield ["Share of SymbolicGPT's 966 test functions solved", f"{solved}, in {seconds} s each"]
    for peer, name in {"pysr": "PySR", "operon": "Operon"}.items():
        lead = rows.interval("r2", test_set="contest", noise=0.01, versus=peer)
        yield [f"R² minus {name}'s, on a tenth of them with 1% noise", lead]


def runs(published: Published) -> Rows:
    yield ["Study", "Preset", "Commit", "Hardware", "Jobs", "Minutes", "Jobs at once"]
    for study in published.studies:
        record = published.record(study)
        yield [
            f"[{STUDIES[study]}](../results/published/runs/{study}_record.json)",
            f"[`{published.config(study).preset}`](../results/published/runs/{study}_config.yaml)",
            f"`{record['commit'][:7]}`",
            "; ".join(record["hardware"]),
            str(sum(rule["jobs"] for rule in record["rules"].values())),
            f"{record['wall_minutes']:.0f}",
            str(record["most_jobs_at_once"]),
        ]

"""The base of the scripts that measure the test laws of the study `online`, or score the points."""

from collections.abc import Callable
from functools import cached_property

from job import Job

from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import read_table, write_table
from askfit.studies.online.designs import Design
from askfit.studies.online.experiments import Experiments
from askfit.studies.online.laws import from_table


class OnlineJob(Job):
    """This job takes one shard of the test laws."""

    @cached_property
    def experiments(self) -> Experiments:
        """Return all the test laws, with the errors that every arm shares."""
        laws = from_table(read_table(self.input("laws")))
        return Experiments(laws, self.recipe["noise"], self.seed)

    @property
    def cases(self) -> range:
        """Return the indices of this shard's laws."""
        return range(int(self.wildcards.shard), len(self.experiments.laws), self.recipe["shards"])

    def measure(self, design: Design, on_failure: Callable[..., object] | None = None) -> None:
        """Run the design on this shard, and write its points."""
        seed = derive_seed(self.seed, "design", int(self.wildcards.seed))
        points = self.experiments.run(design, self.cases, self.recipe["budgets"], seed, on_failure)
        write_table(self.output(), points, self.recipe)

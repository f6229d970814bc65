"""Keep Snakemake's scheduler from waking up when it has nothing to do.

After each round of scheduling, Snakemake starts a timer for its job rate limiter, and the round
that this timer triggers starts another. Every finished job therefore adds one more round each
second for the rest of the run, which comes to minutes of CPU time.
"""

import time

from snakemake.scheduling.job_scheduler import JobScheduler


def start_timers_only_when_needed() -> None:
    """Start the limiter's timer only if nothing else will wake the scheduler, and one at a time."""
    start_timer = JobScheduler._schedule_reevalutation  # The spelling is Snakemake's.

    def start_timer_if_needed(scheduler: JobScheduler, delay: int) -> None:
        limiter = scheduler.job_rate_limiter
        if limiter and not scheduler.workflow.dag.queue_input_jobs:
            if scheduler.running and limiter.get_free_jobs():  # The next job to end will wake it.
                return
            if time.monotonic() < getattr(scheduler, "timer_ends", 0):
                return
            scheduler.timer_ends = time.monotonic() + delay
        start_timer(scheduler, delay)

    JobScheduler._schedule_reevalutation = start_timer_if_needed

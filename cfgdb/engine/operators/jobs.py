"""Operators that list and cancel jobs."""

from dataclasses import dataclass

from cfgdb.engine.frames import Output
from cfgdb.engine.jobs import COLUMNS, Jobs
from cfgdb.engine.operators.base import Context, Operator


@dataclass(frozen=True, eq=False)
class ShowJobs(Operator[Output]):
    jobs: Jobs

    def describe(self) -> str:
        return "newest first"

    def run(self, context: Context) -> Output:
        others = (job for job in self.jobs.listed() if job.control is not context.control)
        return Output(list(COLUMNS), [job.row() for job in others])

    def why_empty(self, context: Context) -> str:
        return "Nothing is running, and no long statement has run."


@dataclass(frozen=True, eq=False)
class CancelJob(Operator[Output]):
    jobs: Jobs
    job_id: str

    def describe(self) -> str:
        return self.job_id

    def run(self, context: Context) -> Output:
        job = self.jobs.find(self.job_id)
        state = job.state
        job.control.cancel()
        if state != "running":
            context.notes.append(f"The job had already ended: its state is {state!r}.")
        return Output.single(id=job.id, cancelled=state == "running")

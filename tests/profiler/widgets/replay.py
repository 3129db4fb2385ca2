"""Stands in for a sweep, so that the dashboard can be driven with no worker and no GPU."""

import threading
from datetime import UTC, datetime
from pathlib import Path

from tests.profiler.views.synthetic import edited, made_up

RECORDED_GPU_RUN = Path(__file__).parents[1] / "results" / "format1" / "gpu.json"


def replaying(run_for, hold=None):
    """A Session that gives out `run_for(job)`, point by point.

    With `hold`, an Event, it stops halfway until that is set or the sweep is cancelled.
    """

    class Replay:
        def __init__(self, job, autosave=None):
            self.job, self.done, self.total, self.doing = job, 0, 1, "starting"
            self._cancelled, self._run = threading.Event(), None

        def execute(self, on_progress):
            self._run = edited(
                run_for(self.job),
                created=datetime.now(UTC).isoformat(),
                code=self.job.code_versions(),
            )
            points = self._run.record.points
            self.total = len(points)
            while self.done < self.total and not self._cancelled.is_set():
                if hold and 2 * self.done == self.total and not hold.wait(0.01):
                    continue
                self.doing, self.done = points[self.done].case.title, self.done + 1
                on_progress(self)
            return self.snapshot()

        def cancel(self):
            self._cancelled.set()

        def snapshot(self):
            if self._run and self.done == self.total:
                return self._run
            points = self._run.record.points[: self.done] if self._run else ()
            return edited(self._run or made_up(), points=points, checks=(), state="unfinished")

    return Replay

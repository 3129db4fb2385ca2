"""`randviz.sweep`."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from randviz.plan.build import make_job
from randviz.plan.plan import Job
from randviz.plan.selection import DEFAULT_TIMEOUT_S, Selection
from randviz.results.run import Run
from randviz.sweeping.notebook import stop_after_this_cell
from randviz.sweeping.progress import progress_bar
from randviz.sweeping.ranks import Gathering, torchrun_rank
from randviz.sweeping.session import Session


def sweep(
    ops: Any = None,
    *,
    study: str | None = None,
    dtypes: Any = None,
    sizes: Any = None,
    device: Any = None,
    threads: Any = None,
    params: Mapping[str, Any] | None = None,
    layouts: Any = None,
    impls: Any = None,
    baseline: str | None = None,
    fit: bool = True,
    samples: int | str | None = None,
    cache: str | None = None,
    metric: str | None = None,
    budget_s: float | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    progress: bool = True,
    gather: bool = True,
) -> Run:
    """Times and checks implementations in a worker process. Ctrl-C returns what has finished.

    In a notebook, an interrupt also keeps the later cells from running.

    Args:
        ops: An Operation, its name, "ops.py:name" or a distribution; a list of those; or "all".
        study: A built-in study, in place of `ops`. Other arguments override its choices.
        dtypes: Names or torch dtypes, or "all". The default is float32.
        sizes: Text such as "2**10..2**24" or "200x300, 1M", a shape, or a list of ints and shapes.
        device: "cpu", "cuda", "cuda:1" or a list. The default is CUDA where there is a GPU.
        threads: CPU thread counts. The default is every core.
        params: The operations' parameters. A list is an axis; "tensor" asks for a tensor.
        layouts: Any of "contiguous", "strided", "transposed" and "misaligned".
        impls: Names, functions, "file.py:function" or interpreters; a dict gives them labels.
        baseline: The label that speedups are relative to. The default is the first.
        fit: Whether to check each implementation's output.
        samples: How many samples each fit check draws.
        cache: "cold" (the default) or "warm".
        metric: What speedups compare: "latency" (the default) or "wall".
        budget_s: Sampling time for each point.
        timeout_s: How long one step of one case may take before it counts as hung.
        progress: Whether to show a progress bar.
        gather: Under torchrun, whether every rank calls this and all get one joint Run.
    """
    selection = Selection(
        ops=ops,
        study=study,
        dtypes=dtypes,
        sizes=sizes,
        device=device,
        threads=threads,
        params=params,
        layouts=layouts,
        impls=impls,
        baseline=baseline,
        fit=fit,
        samples=samples,
        cache=cache,
        metric=metric,
        budget_s=budget_s,
        timeout_s=timeout_s,
    )
    run = run_job(make_job(selection), progress=progress, gather=gather)
    warn_if_unfinished(run)
    return run


def warn_if_unfinished(run: Run) -> None:
    if not run.complete:
        causes = [lost.sentence for lost in run.record.lost_ranks] or ["The sweep was interrupted."]
        warnings.warn(f"{' '.join(causes)} This Run holds what had finished.", stacklevel=3)


def run_job(job: Job, progress: bool, gather: bool = True, autosave: Path | None = None) -> Run:
    if not gather or torchrun_rank() is None:
        return _execute(Session(job, autosave), progress)
    with Gathering(autosave) as gathering:
        session = Session(job, gathering.autosave, gathering.rank)
        return Run(gathering.join(_execute(session, progress and not gathering.rank).record))


def _execute(session: Session, progress: bool) -> Run:
    try:
        with progress_bar(session, shown=progress) as update:
            return session.execute(update)
    except KeyboardInterrupt:
        stop_after_this_cell()
        return session.snapshot()

"""Runs with chosen timings, for testing what is derived from them."""

import random

from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.results.record import Machine, Point, Record, Stream
from randviz.results.run import Run


def made_run(seconds, digest="abc", torch="2.13", pace_s=1e-6, rank=0, **selection):
    """`seconds` maps each label to its latency, or to None for a point that crashed."""
    impls = dict.fromkeys(seconds, "torch")
    chosen = {"sizes": [1000], "threads": 1, "device": "cpu", "fit": False} | selection
    plan = make_job(Selection("normal", impls=impls, **chosen)).plan
    noise = random.Random(0)
    points = [
        Point(
            case=case,
            rank=rank,
            bytes_moved=4 * case.size,
            traffic="write",
            pace_s=pace_s,
            **(
                {"latency_samples_s": [time * noise.uniform(0.995, 1.005) for _ in range(20)]}
                if (time := seconds[case.impl])
                else {"status": "crashed", "cause": "SIGSEGV"}
            ),
        )
        for case in plan.cases
    ]
    machine = Machine(
        rank=rank,
        system="Linux",
        cpu="A CPU",
        cores=2,
        memory_bytes=2**30,
        cache_bytes={},
        versions={"torch": torch},
    )
    record = Record(
        created="2027-01-01T00:00:00+00:00",
        state="complete",
        plan=plan,
        machines=[machine],
        points=points,
        streams=[Stream(case=case, rank=rank, digest=digest) for case in plan.cases],
    )
    return Run(record)

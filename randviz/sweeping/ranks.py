"""Under torchrun, gathers every rank's record into one."""

import os
from datetime import timedelta

from randviz.results.record import Record

WAIT = timedelta(days=1)  # the slow rank is the one that is being looked for


def torchrun_rank() -> int | None:
    """This process's rank, if torchrun started several."""
    several = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
    return int(os.environ["RANK"]) if several else None


def gather(mine: object) -> list[object]:
    """Every rank's object, on every rank. It goes over Gloo, so it touches no GPU."""
    import torch.distributed as dist

    if not dist.is_initialized():
        dist.init_process_group("gloo", timeout=WAIT)
    group = dist.new_group(backend="gloo", timeout=WAIT)
    everyone: list[object] = [None] * dist.get_world_size()
    dist.all_gather_object(everyone, mine, group)
    dist.destroy_process_group(group)
    return everyone


def merge(records: list[Record]) -> Record:
    parts = ("machines", "ceilings", "points", "checks", "streams")
    joined = {part: tuple(x for record in records for x in getattr(record, part)) for part in parts}
    state = "complete" if all(record.state == "complete" for record in records) else "unfinished"
    return records[0].model_copy(update={**joined, "state": state})

"""Under torchrun, gathers every rank's record into one, and notices a rank that has died.

Records pass through torchrun's key-value store, which is polled. A collective would hang on a dead
rank, where not even a signal could reach it.
"""

import contextlib
import os
import platform
import shutil
import tempfile
import threading
import time
import zlib
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self

from randviz.privacy import without_home
from randviz.results.record import LostRank, Record

_BEAT_S, _POLL_S = 2.0, 0.05
_SILENCE_S = 60.0  # a rank that has not beaten for this long is dead
_GRACE_S = 5.0  # once this rank has been told to stop, the others have this long to report
_CHUNK_BYTES = 2**22  # the store refuses much larger values
_SWEEPS = count()


def torchrun_rank() -> int | None:
    """This process's rank, if torchrun started several."""
    several = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
    return int(os.environ["RANK"]) if several else None


@cache
def _store() -> Any:
    from torch.distributed import TCPStore  # type: ignore[attr-defined]

    hosts = torchrun_rank() == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
    address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    wait = timedelta(days=1)  # for the host of the store to start
    return TCPStore(*address, None, hosts, wait, wait_for_workers=False, multi_tenant=True)


class Gathering:
    """One sweep's. Every rank enters it before its own sweep, and calls `join` afterwards."""

    def __init__(self, autosave: Path | None) -> None:
        self.rank, self._ranks = int(os.environ["RANK"]), range(int(os.environ["WORLD_SIZE"]))
        restart = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        self._prefix = f"randviz/{restart}/{next(_SWEEPS)}"
        self._scratch = Path(tempfile.mkdtemp(prefix="randviz-unfinished-"))
        self.autosave = autosave if autosave and not self.rank else self._scratch / "run.json"
        self._over, self._delivered = threading.Event(), False

    def __enter__(self) -> Self:
        place = f"{without_home(str(self.autosave))} on {platform.node()}"
        _store().set(self._key("place", self.rank), place)
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        with contextlib.suppress(RuntimeError):
            _store().set(self._key("gone", self.rank), "")
        if self._delivered or not any(self._scratch.iterdir()):
            shutil.rmtree(self._scratch, ignore_errors=True)

    def join(self, mine: Record) -> Record:
        records = {self.rank: mine}
        places: dict[int, str] = {}
        with contextlib.suppress(RuntimeError):  # the store has gone with its host
            self._send(mine)
            self._collect(records, places, stopping=mine.state != "complete")
            self._linger(records)
        self._delivered = 0 in records
        lost = [
            LostRank(rank=r, points_at=places.get(r, "")) for r in self._ranks if r not in records
        ]
        return merge([records[rank] for rank in sorted(records)], lost)

    def _key(self, name: str, rank: int) -> str:
        return f"{self._prefix}/{name}/{rank}"

    def _has(self, name: str, rank: int) -> bool:
        return bool(_store().check([self._key(name, rank)]))

    def _beat(self) -> None:
        with contextlib.suppress(RuntimeError):
            while not self._over.wait(_BEAT_S):
                _store().add(self._key("beats", self.rank), 1)

    def _send(self, record: Record) -> None:
        packed = zlib.compress(record.model_dump_json().encode(), 1)
        starts = range(0, len(packed), _CHUNK_BYTES)
        for index, start in enumerate(starts):
            _store().set(
                self._key(f"chunk{index}", self.rank), packed[start : start + _CHUNK_BYTES]
            )
        _store().set(self._key("chunks", self.rank), str(len(starts)))

    def _receive(self, rank: int) -> Record:
        chunks = range(int(_store().get(self._key("chunks", rank))))
        packed = b"".join(_store().get(self._key(f"chunk{index}", rank)) for index in chunks)
        return Record.model_validate_json(zlib.decompress(packed))

    def _collect(self, records: dict[int, Record], places: dict[int, str], stopping: bool) -> None:
        """torchrun stops every rank when one dies, which arrives here as an interrupt."""
        deadline = time.monotonic() + _GRACE_S if stopping else float("inf")
        waiting = {rank: (0, time.monotonic()) for rank in self._ranks if rank != self.rank}
        while waiting and time.monotonic() < deadline:
            try:
                for rank, (beats, heard) in list(waiting.items()):
                    if rank not in places and self._has("place", rank):
                        places[rank] = _store().get(self._key("place", rank)).decode()
                    gone, now = self._has("gone", rank), _store().add(self._key("beats", rank), 0)
                    if now != beats or rank not in places:  # a slow rank may not have begun
                        waiting[rank] = now, (heard := time.monotonic())
                    if self._has("chunks", rank):
                        records[rank] = self._receive(rank)
                    if rank in records or gone or time.monotonic() - heard > _SILENCE_S:
                        del waiting[rank]
                time.sleep(_POLL_S)
            except KeyboardInterrupt:
                deadline = min(deadline, time.monotonic() + _GRACE_S)

    def _linger(self, records: dict[int, Record]) -> None:
        """Rank 0 may be hosting the store, so it leaves last."""
        deadline = time.monotonic() + _GRACE_S
        others = [rank for rank in records if rank] if self.rank == 0 else []
        while time.monotonic() < deadline and not all(self._has("gone", rank) for rank in others):
            time.sleep(_POLL_S)


def merge(records: list[Record], lost: list[LostRank]) -> Record:
    parts = ("machines", "ceilings", "points", "checks", "streams")
    joined = {part: tuple(x for record in records for x in getattr(record, part)) for part in parts}
    complete = not lost and all(record.state == "complete" for record in records)
    state = "complete" if complete else "unfinished"
    return records[0].model_copy(update={**joined, "state": state, "lost_ranks": tuple(lost)})

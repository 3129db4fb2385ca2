"""Describes the hardware and software that a sweep runs on, and watches for throttling."""

import contextlib
import os
import platform
from typing import Any

import psutil
import pynvml

from randviz.plan.devices import local_ranks
from randviz.plan.limits import core_count
from randviz.plan.plan import Job
from randviz.results.record import Gpu, Machine
from randviz.sweeping.pool import WorkerPool
from randviz.timing.host import cache_instances, cpu_name
from randviz.worker.process import START_S

_THROTTLES = (
    pynvml.nvmlClocksEventReasonSwPowerCap
    | pynvml.nvmlClocksEventReasonHwSlowdown
    | pynvml.nvmlClocksEventReasonSwThermalSlowdown
    | pynvml.nvmlClocksEventReasonHwThermalSlowdown
    | pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown
)


class Hardware:
    def __init__(self, job: Job, pool: WorkerPool, rank: int) -> None:
        on_each_gpu = {case.device: case for case in job.plan.cases if case.on_gpu}
        gpus = [pool.service(extra_s=START_S).gpu(case) for case in on_each_gpu.values()]
        versions = pool.service().versions()
        self._handles: dict[str, Any] = {}
        for gpu in gpus:
            versions["driver"] = pynvml.nvmlSystemGetDriverVersion()
            with contextlib.suppress(pynvml.NVMLError):  # a MIG slice has no clocks of its own
                self._handles[gpu.device] = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{gpu.uuid}")
        self.machine = Machine(
            rank=rank,
            node=platform.node() if int(os.environ.get("WORLD_SIZE", 1)) > 1 else "",
            system=f"{platform.system()} {platform.machine()}",
            cpu=cpu_name(),
            cores=core_count(),
            memory_bytes=psutil.virtual_memory().total,
            cache_bytes={level: max(sizes) for level, sizes in cache_instances().items()},
            gpus=tuple(Gpu.model_validate(vars(gpu)) for gpu in gpus),
            versions=versions,
            builds={
                label: pool.service(label).versions()
                for label, source in job.sources.items()
                if source.interpreter
            },
        )

    def throttled(self, device: str) -> bool:
        """Whether heat or the power limit is holding this GPU's clocks down."""
        if device in self._handles:
            with contextlib.suppress(pynvml.NVMLError):  # not every GPU or driver can say
                reasons = pynvml.nvmlDeviceGetCurrentClocksEventReasons(self._handles[device])
                return bool(reasons & _THROTTLES)
        return False

    def oversubscribed(self, threads: int) -> bool:
        return threads * local_ranks() > self.machine.cores

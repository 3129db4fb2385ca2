"""Facts about the CPU."""

import platform
import re
from functools import cache
from pathlib import Path


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


@cache
def cache_instances() -> dict[str, list[int]]:
    """The bytes in each separate data cache, by level. Empty where the system does not say."""
    sizes = {}
    for size in Path("/sys/devices/system/cpu").glob("cpu[0-9]*/cache/index*/size"):
        level, kind, sharers = (
            size.with_name(name).read_text().strip()
            for name in ("level", "type", "shared_cpu_list")
        )
        if kind != "Instruction":
            sizes[f"L{level}", sharers] = int(size.read_text().strip().removesuffix("K")) * 1024
    levels = sorted({level for level, _ in sizes})
    return {level: [size for key, size in sizes.items() if key[0] == level] for level in levels}

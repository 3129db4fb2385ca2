"""Finds Nsight's programs, and runs them with nothing secret in their environment."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Literal, TypeAlias

from randviz.errors import InputError
from randviz.paths import find_program
from randviz.privacy import without_home
from randviz.tracing.isolation import NO_ISOLATION, Isolation, find_isolation
from randviz.worker import children

Tool: TypeAlias = Literal["nsys", "ncu"]

_PRODUCTS = {"nsys": "Nsight Systems", "ncu": "Nsight Compute"}
# Within an installation prefix. Nsight Compute keeps a copy of nsys, off the PATH.
_PLACES = {
    "nsys": (
        "bin/nsys",
        "nsight-systems*/bin/nsys",
        "nsight-systems*/*/bin/nsys",
        "nsight-compute*/host/target-linux-*/nsys",
        "nsight-compute/*/host/target-linux-*/nsys",
    ),
    "ncu": ("bin/ncu", "nsight-compute*/ncu", "nsight-compute/*/ncu"),
}
_PREFIX_SETTINGS = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
_USUAL_PREFIXES = ("/usr/local/cuda", "/opt/nvidia", "/usr/lib")

# A capture embeds the tool's whole environment. Exact names only: TRITON_API_KEY is a secret too.
_PASSED = {
    *("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH", "CC", "CXX"),
    *("CXXFLAGS", "CUDACXX", "CUDAFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
    *("CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MODULE_LOADING"),
    *("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "TORCH_CUDA_ARCH_LIST"),
    *("TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR", "ATEN_CPU_CAPABILITY"),
    *("TRITON_HOME", "TRITON_CACHE_DIR", "TRITON_PTXAS_PATH", "TRITON_LIBCUDA_PATH"),
    *("TRITON_INTERPRET", "NUMBA_CACHE_DIR", "RANDVIZ_CACHE_DIR", "XDG_CACHE_HOME"),
    *("OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY"),
}


def find_tool(tool: Tool) -> str:
    setting = f"RANDVIZ_{tool.upper()}"
    if chosen := os.environ.get(setting):
        if found := find_program(chosen):
            return found
        raise InputError(f"{setting} is {chosen!r}, which is not a program; point it at {tool}")
    if found := find_program(tool):
        return found
    prefixes = [Path(os.environ[name]) for name in _PREFIX_SETTINGS if os.environ.get(name)]
    if ncu := shutil.which("ncu"):
        prefixes += list(Path(ncu).resolve().parents)[1:3]
    for prefix in [*prefixes, *map(Path, _USUAL_PREFIXES)]:
        for place in _PLACES[tool]:
            for path in sorted(prefix.glob(place), reverse=True):  # the newest version first
                if shutil.which(path):
                    return str(path)
    raise InputError(
        f"{tool} was not found; install {_PRODUCTS[tool]} (it comes with the CUDA toolkit, and "
        f"with conda-forge's nsight-compute), then put it on the PATH or set {setting}"
    )


def _requested() -> set[str]:
    """The variables that the user lets into a trace. "all" waives the protection."""
    return set(os.environ.get("RANDVIZ_TRACE_ENV", "").replace(",", " ").split())


def safe_environment() -> dict[str, str]:
    environment, passed = children.child_environment(), _PASSED | _requested()
    return {name: value for name, value in environment.items() if {name, "all"} & passed}


def isolation_for(tool: Tool) -> Isolation:
    """ncu records nothing of other processes, and needs the capabilities that isolation drops."""
    return find_isolation() if tool == "nsys" and "all" not in _requested() else NO_ISOLATION


def run_tool(
    command: list[str], timeout_s: float, isolation: Isolation = NO_ISOLATION, **settings: str
) -> tuple[int, str]:
    """Its exit status and the end of its output. `settings` join its environment."""
    # nsys names its scratch files by process id, and ids repeat between namespaces.
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as scratch:
        process = children.start(
            [*isolation.prefix, *command],
            log,
            env=safe_environment() | {"TMPDIR": scratch} | settings,
            preexec_fn=isolation.before_exec,
        )
        try:
            return process.wait(timeout_s), children.last_words(log)
        except subprocess.TimeoutExpired:
            raise InputError(
                f"{Path(command[0]).name} did not finish in {timeout_s:g} s; trace fewer cases"
            ) from None
        finally:
            children.kill_tree(process)
            process.wait()


def complaint(output: str) -> str:
    """A tool's last lines, as one."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return without_home(" ".join((errors or lines)[-2:]))[:400] or "it printed nothing"

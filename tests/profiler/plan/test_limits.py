import psutil
import pytest

from randviz.plan import devices, limits

GIB = 2**30
V1 = "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/slurm/job_7/step_0\n0::/"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a machine of 64 cores and 512 GiB with these cgroup files, and reads its limits."""
    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(limits.os, "sched_getaffinity", lambda pid: range(64), raising=False)
    memory = psutil.virtual_memory()._replace(available=512 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    for name in ("_cpu_quotas", "_memory_limits"):
        monkeypatch.setattr(limits, name, getattr(limits, name).__wrapped__)

    def read(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return limits.core_count(), limits.free_host_bytes()

    return read


@pytest.mark.parametrize(
    "files",
    [
        {"membership": "0::/", "cpu.max": "250000 100000", "memory.max": 64 * GIB},
        {
            "membership": "0::/slurm/job_7/step_0",
            "slurm/job_7/step_0/cpu.max": "max 100000",
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/cpu.max": "300000 100000",
            "slurm/job_7/memory.max": 64 * GIB,
            "slurm/memory.max": 400 * GIB,
        },
        {
            "membership": V1,
            "cpu/slurm/job_7/step_0/cpu.cfs_quota_us": -1,
            "cpu/slurm/job_7/step_0/cpu.cfs_period_us": 100000,
            "cpu/slurm/job_7/cpu.cfs_quota_us": 300000,
            "cpu/slurm/job_7/cpu.cfs_period_us": 100000,
            "memory/slurm/job_7/memory.limit_in_bytes": 64 * GIB,
            "memory/memory.limit_in_bytes": 2**63 - 4096,
        },
        {  # a container sees its own group at the root, under the host's name for it
            "membership": V1,
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 64 * GIB,
        },
    ],
    ids=["v2 container", "v2 job", "v1 job", "v1 container"],
)
def test_a_cgroups_limits_are_seen(machine, files):
    cores, free = machine(files)
    assert cores == 3
    assert 48 * GIB < free < 64 * GIB


def test_slurms_variables_count_where_no_cgroup_enforces_them(machine, monkeypatch):
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert machine({}) == (64, 512 * GIB)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "65536")
    cores, free = machine({})
    assert cores == 6
    assert 48 * GIB < free < 64 * GIB


@pytest.mark.parametrize(
    ("visible", "installed", "expected"),
    [
        ("1, 0", 2, 2),
        ("0,0", 2, 0),
        ("0,-1,1", 2, 1),
        ("0,5,1", 2, 1),
        ("1gpu,0ampere", 2, 2),
        ("0,GPU-ab", 2, 1),
        ("GPU-ab,GPU-cd", 2, 2),
        ("GPU-ab,GPU-ab", 2, 0),
        ("MIG-ab,MIG-cd", 1, 1),
        ("GPU-ab", 0, 0),
        ("MIG-ab", 0, 0),
        ("none", 2, 0),
    ],
)
def test_visible_devices_are_read_as_cuda_reads_them(monkeypatch, visible, installed, expected):
    monkeypatch.setattr(devices, "_torch_has_cuda", lambda: True)
    monkeypatch.setattr(devices, "_installed_gpus", lambda: installed)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.gpu_count() == expected

import sqlite3
from contextlib import closing

import pytest

import randviz
from randviz.views.timeline import timeline
from randviz.views.trace_tables import trace_tables

EXPORT = """
CREATE TABLE StringIds (id, value);
INSERT INTO StringIds VALUES (1, 'a case'), (2, 'measure'), (3, 'call'), (4, 'fill'), (5, 'spin');
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid, domainId, int64Value);
INSERT INTO NVTX_EVENTS VALUES
    (0, NULL, 75, 'randviz', NULL, 1 << 24, 1, NULL),
    (100, 9000, 59, NULL, 1, 1 << 24, 1, NULL),
    (200, 8000, 59, NULL, 2, 1 << 24, 1, NULL),
    (300, 900, 59, NULL, 3, 1 << 24, 1, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, globalTid, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (250, 1 << 24, 1), (400, 1 << 24, 2), (500, 1 << 24, 3), (450, 2 << 24, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, demangledName,
    deviceId DEFAULT 0, gridX DEFAULT 4, gridY DEFAULT 1, gridZ DEFAULT 1,
    blockX DEFAULT 128, blockY DEFAULT 1, blockZ DEFAULT 1, registersPerThread DEFAULT 32);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, demangledName) VALUES
    (300, 1000, 1 << 24, 1, 5), (1000, 3000, 1 << 24, 2, 4), (3500, 5500, 1 << 24, 3, 4),
    (6000, 7000, 2 << 24, 2, 4);
"""


def opened(tmp_path, script):
    with closing(sqlite3.connect(tmp_path / "a?.sqlite")) as database:
        database.executescript(script)
    return randviz.open_trace(tmp_path / "a?.sqlite")


def test_kernels_belong_to_the_call_and_process_that_launched_them(tmp_path):
    (row,) = opened(tmp_path, EXPORT).kernels.to_dict("records")
    assert row == {
        "case": "a case",
        "kernel": "fill",
        "launches_per_call": 1,
        "duration_s": pytest.approx(2e-6),
        "gap_s": pytest.approx(5e-7),
        "grid": (4, 1, 1),
        "block": (128, 1, 1),
        "registers": 32,
        "device": 0,
    }


def test_a_trace_of_another_program_is_one_case(tmp_path):
    (case,) = opened(tmp_path, EXPORT + "DROP TABLE NVTX_EVENTS;").cases
    assert [launch.kernel for launch in case.launches] == ["spin", "fill", "fill", "fill"]


def foreign(tmp_path, kernels):
    """A trace of these launches alone: start, end, name and device."""
    rows = [f"({a}, {b}, 0, {i}, {i + 10}, {gpu})" for i, (a, b, _, gpu) in enumerate(kernels)]
    names = [f"({i + 10}, '{name}')" for i, (_, _, name, _) in enumerate(kernels)]
    script = f"""
        DROP TABLE NVTX_EVENTS; DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL;
        INSERT INTO StringIds VALUES {", ".join(names)};
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
            (start, end, globalPid, correlationId, demangledName, deviceId)
            VALUES {", ".join(rows)};
    """
    return opened(tmp_path, EXPORT + script)


def test_kernels_that_share_a_short_name_have_rows_of_their_own(tmp_path):
    name = "void at::native::vectorized_elementwise_kernel<(int)4, at::native::{}<float>>(int, T2)"
    functors = ["Mul", "Add", "Mul", "Long" * 30 + "A", "Long" * 30 + "B"]
    trace = foreign(tmp_path, [(i, i + 1, name.format(f), 0) for i, f in enumerate(functors)])
    assert list(trace.kernels.launches_per_call) == [2, 1, 1, 1]
    shown = [row[1].text for row in trace_tables(trace)[1].rows]
    assert shown[0] == "vectorized_elementwise_kernel<4, Mul<float>>"
    assert len(set(shown)) == 4


def test_each_gpu_is_idle_only_when_none_of_its_kernels_runs(tmp_path):
    first = [(0, 1000, "long", 0), (100, 200, "a", 0), (700, 1200, "b", 0), (1500, 1600, "c", 0)]
    trace = foreign(tmp_path, [*first, (50, 150, "a", 1), (1250, 1400, "a", 1)])
    assert list(trace.summary.device) == [0, 1]
    assert list(trace.summary.kernel_s * 1e9) == pytest.approx([1300, 250])
    assert list(trace.summary.gap_s * 1e9) == pytest.approx([300, 1100])
    assert list(trace.kernels.gap_s[1:] * 1e9) == pytest.approx([0, 0, 300, 1100])
    assert [lane["y"][0] for lane in timeline(trace.cases[0]).spec["data"]] == ["GPU 0", "GPU 1"]

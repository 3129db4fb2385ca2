import sqlite3
from contextlib import closing

import pytest

import randviz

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
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, shortName,
    gridX DEFAULT 4, gridY DEFAULT 1, gridZ DEFAULT 1,
    blockX DEFAULT 128, blockY DEFAULT 1, blockZ DEFAULT 1, registersPerThread DEFAULT 32);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, shortName) VALUES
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
    }


def test_a_trace_of_another_program_is_one_case(tmp_path):
    (case,) = opened(tmp_path, EXPORT + "DROP TABLE NVTX_EVENTS;").cases
    assert [launch.kernel for launch in case.launches] == ["spin", "fill", "fill", "fill"]

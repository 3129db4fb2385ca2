import sys

import pytest

from randviz.errors import InputError
from randviz.tracing.counters import parse_counters, read_counters

ROW = {
    "Kernel Name": "fill",
    "thread Domain:Push/Pop_Range": "1 randviz:a case:none",
    "gpu__time_duration.sum": "31872",
    "dram__bytes_read.sum": "4195712",
    "dram__bytes_write.sum": "512",
    "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed": "20.5",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed": "77.67",
    "sm__warps_active.avg.pct_of_peak_sustained_active": "80",
    "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active": "61.25",
}
TABLE = [",".join(ROW), ",".join(ROW.values())]


@pytest.mark.parametrize("prefix", ["dram__bytes_", "dram__bytes_op_"])
def test_each_chips_name_for_the_bytes_is_read(prefix):
    (case,) = parse_counters([TABLE[0].replace("dram__bytes_", prefix), TABLE[1]], ["a case"])
    (found,) = case.counters
    assert (found.dram_read_bytes, found.dram_write_bytes) == (4195712, 512)
    assert (found.duration_s, found.bound, found.busiest_pipe) == (31872e-9, "instructions", "alu")


def test_a_counter_that_the_gpu_lacks_is_named():
    with pytest.raises(InputError, match="no dram__bytes"):
        parse_counters([TABLE[0], TABLE[1].replace("4195712", "n/a")], ["a case"])


def test_the_users_locale_does_not_reach_the_numbers(tmp_path, monkeypatch):
    table = "\n".join(TABLE)
    german = table.replace("77.67", '"77,67"')
    (tmp_path / "ncu").write_text(f"""#!{sys.executable}
import os, pathlib, sys
text = {table!r} if os.environ["LC_ALL"] == "C" else {german!r}
pathlib.Path(sys.argv[sys.argv.index("--log-file") + 1]).write_text(text)
""")
    (tmp_path / "ncu").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RANDVIZ_NCU", "./ncu")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    (case,) = read_counters(tmp_path / "a.ncu-rep", ["a case"])
    assert case.counters[0].sm_percent == 77.67

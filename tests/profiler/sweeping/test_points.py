from randviz.sweeping.points import disturbance, worth_retaking
from tests.profiler.records import made_run


def workload(seconds, pace_s):
    points = made_run(seconds, pace_s=pace_s).record.points
    return [point.model_copy(update={"calls": 1}) for point in points]


def test_only_a_brief_workload_on_a_slow_core_is_taken_again():
    assert worth_retaking(workload({"a": 1e-3}, pace_s=2e-6), best_pace_s=1e-6)
    assert not worth_retaking(workload({"a": 1e-3}, pace_s=1.05e-6), best_pace_s=1e-6)
    assert not worth_retaking(workload({"a": 1.0}, pace_s=2e-6), best_pace_s=1e-6)
    assert not worth_retaking(workload({"a": 1e-3}, pace_s=None), best_pace_s=1e-6)


def test_a_contended_workload_is_taken_again_and_a_clean_take_preferred():
    (fast,), clean = workload({"a": 1e-3}, pace_s=1e-6), workload({"a": 1e-3}, pace_s=2e-6)
    contended = [fast.model_copy(update={"flags": ("contended",)})]
    assert worth_retaking(contended, best_pace_s=1e-6)
    assert min(contended, clean, key=disturbance) is clean

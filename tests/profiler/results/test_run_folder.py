import pytest

from randviz.errors import InputError
from randviz.results.run_folder import RunFolder
from tests.profiler.records import made_run


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path / "runs")


def test_two_dashboards_never_take_one_name(folder):
    other = RunFolder(folder.path)
    assert [one.claim_name("a") for one in (folder, other)] == ["a", "a-2"]
    other.save("a-2", made_run({"a": 1.0}))
    folder.release("a")
    folder.refresh()
    assert [saved.name for saved in folder.runs] == ["a-2"]


def test_a_run_is_adopted_once_and_never_over_another(folder):
    names = [folder.adopt(made_run({"a": time}), "run").name for time in (1.0, 2.0, 1.0)]
    assert names == ["run", "run-2", "run"]


@pytest.mark.parametrize("name", ["", "../up", ".hidden", "a\nb", "x" * 300, "b", "unlisted"])
def test_a_name_that_is_bad_or_taken_is_refused(folder, name):
    saved, _ = (folder.adopt(made_run({label: 1.0}), label) for label in "ab")
    folder.file_of("unlisted").write_text("theirs")
    with pytest.raises(InputError, match="name"):
        folder.rename(saved, name)
    assert sorted(path.stem for path in folder.path.glob("*.json")) == ["a", "b", "unlisted"]
    assert folder.file_of("unlisted").read_text() == "theirs"


def test_the_baseline_follows_its_run_through_a_rename_and_a_restart(folder):
    folder.baseline = folder.adopt(made_run({"a": 1.0}))
    folder.rename(folder.baseline, "v1.2 [fused]")
    restarted = RunFolder(folder.path)
    restarted.refresh()
    assert restarted.baseline.name == "v1.2 [fused]"


def test_removed_runs_of_one_name_are_all_kept(folder):
    for time in (1.0, 2.0):
        folder.remove(folder.adopt(made_run({"a": time}), "a"))
    assert (folder.runs, len(list(folder.path.glob("removed/*.json")))) == ([], 2)


def test_a_damaged_file_is_listed_and_a_deleted_one_is_not(folder):
    folder.file_of(folder.adopt(made_run({"a": 1.0})).name).unlink()
    folder.file_of("bad").write_text("{")
    folder.refresh()
    assert ["damaged" in saved.summary.damage for saved in folder.runs] == [True]

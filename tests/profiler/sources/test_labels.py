import pytest

from randviz.errors import InputError
from randviz.sources.labels import read_impls


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["my kernels", "lr=0.1", "a,b", "me@work", "größe"])
def test_a_path_may_hold_what_a_list_is_written_with(name, tmp_path):
    file = tmp_path / name / "k.py"
    file.parent.mkdir()
    file.touch()
    sources = read_impls([f"{name}/k.py:f", f"mine={name}/k.py:f"])
    assert {label: source.path for label, source in sources.items()} == dict.fromkeys(
        ["f", "mine"], str(file)
    )


def test_an_interpreter_in_this_folder_is_not_looked_for_on_the_path(tmp_path):
    (tmp_path / "python3").touch(0o755)
    (source,) = read_impls("./python3").values()
    assert source.interpreter == str(tmp_path / "python3")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("k.py", "write k.py:function"),
        ("src/k.py:f()", "write src/k.py:function"),
        ("~no-such-user/k.py:f", "there is no file"),
    ],
)
def test_a_mistyped_file_names_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        read_impls(typed)

from randviz.views.sheet import Sheet
from randviz.views.study_table import study_tables
from tests.profiler.views.synthetic import edited, made_up


def tables(run):
    return [
        ([f"{column.over} {column.name}".strip() for column in table.columns], table.rows)
        for table in study_tables(Sheet(run))
    ]


def shaped(study, **selection):
    [only] = tables(made_up({"randviz": 2}, study=study, **selection))
    return only


def test_variance_has_a_column_for_each_way_and_a_row_for_each_size():
    columns, rows = shaped("variance", threads=1)
    assert columns[:3] == ["Device", "Threads", "Size"]
    assert {"var torch", "var dim=0 torch", "std two-pass", "sum dim=0 torch"} < set(columns)
    assert [row[2].text for row in rows] == [f"{8 * 10**power:,}" for power in range(7)]


def test_the_fastest_is_marked():
    columns, rows = shaped("make-tensor")
    assert columns == ["Device", "Dtype", "Size", "interpolate", "torch", "randviz"]
    assert [[cell.tone for cell in row[3:]] for row in rows] == [["", "", "best"]] * 6


def test_normal_gives_bandwidth_in_two_tables_with_no_gaps():
    run = made_up({"randviz": 2}, study="normal", sizes="2**25", threads=1)
    (columns, [scalars]), (others, [tensors]) = tables(run)
    assert columns[:3] == ["Size", "float32 torch", "float32 randviz"]
    assert [cell.text for cell in scalars] == ["2^25", *["1.00", "2.00"] * 2]
    assert "float32 mean=tensor, std=tensor randviz" in others
    assert [cell.text for cell in tensors] == ["2^25", *["1.00", "2.00"] * 3]


def test_the_variant_that_keeps_the_defaults_is_named_by_its_value():
    _, rows = shaped("init", sizes="2**16", threads=1)
    assert [row[0].text for row in rows] == ["std=0.02", "std=1"]


def test_an_unfinished_study_keeps_its_shape():
    run = made_up({"randviz": 2}, study="bernoulli", threads=1)
    [(_, rows)] = tables(edited(run, points=run.record.points[:-1]))
    assert rows[-1][-1].text == "–"


def test_an_axis_that_the_user_adds_gets_rows():
    columns, rows = shaped("bernoulli", threads=[1, 2])
    assert (columns[0], len(rows)) == ("Threads", 6)

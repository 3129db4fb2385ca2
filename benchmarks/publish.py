"""Rewrites the tables in docs/performance.md and the README from the run files in assets/runs.

A table stands between `<!-- FUNCTION RUN... -->` and `<!-- end -->`.
"""

import re
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

import randviz
from randviz.operations.dtypes import FLOATS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md"]
WORKLOAD = ["op", "dtype", "shape", "threads", "variant"]
LEVEL_BY_DESIGN = ["sum", "mean"]  # torch's are already at the read ceiling


def hardware(run: randviz.Run) -> str:
    machine = run.record.machines[0]
    name = machine.gpus[0].name if machine.gpus else f"{machine.cpu} ({machine.cores} cores)"
    return f"{name}, torch {machine.versions['torch']}"


def ours(run: randviz.Run, peer: str = "torch") -> pd.DataFrame:
    """randviz's points, each with its speedup over the peer."""
    table = run.speedups(peer).query("impl == 'randviz'")[[*WORKLOAD, "speedup", "verdict"]]
    table = table.merge(run.timings.query("impl == 'randviz'"), on=WORKLOAD)
    return table.assign(case=(table.op + " " + table.variant).str.strip())


def headline_set(run: randviz.Run, peer: str = "torch") -> pd.DataFrame:
    """The worse of the sizes, for each case and dtype."""
    table = ours(run, peer)
    return table.loc[sorted(table.groupby(["case", "dtype"]).speedup.idxmin())]


def markdown(table: pd.DataFrame) -> str:
    return table.fillna("").to_markdown(index=False, disable_numparse=True)


def grid(table: pd.DataFrame, columns: str) -> str:
    wide = table.pivot_table("cell", "case", columns, aggfunc="first", sort=False)
    return markdown(wide.reset_index(names=""))


def summary(*runs: randviz.Run) -> str:
    rows = []
    for run in runs:
        table = headline_set(run)
        main = table[~table.op.isin(LEVEL_BY_DESIGN)]
        best, worst = (
            f"{row.speedup:.2f}× ({row.case}, {row['dtype']})"
            for row in (table.loc[table.speedup.idxmax()], table.loc[table.speedup.idxmin()])
        )
        place = hardware(run) + (", one thread" if table.device.iloc[0] == "cpu" else "")
        rows.append((place, f"**{gmean(main.speedup):.2f}×**", best, worst))
    return markdown(pd.DataFrame(rows, columns=["Hardware", "Geometric mean", "Best", "Worst"]))


def headline(run: randviz.Run) -> str:
    table = headline_set(run)
    table["cell"] = [
        f"{row.speedup:.2f}× · {row.gb_per_s:.4g} · {row.of_ceiling:.0%}"
        for row in table.itertuples()
    ]
    floats = table["dtype"].isin(FLOATS)
    parts = [grid(part, "dtype") for part in (table[floats], table[~floats])]
    return "\n\n".join([f"{hardware(run)}.", *parts])


def peers(run: randviz.Run) -> str:
    others = [impl for impl in run.plan.implementations if impl != "randviz"]
    table = pd.concat(headline_set(run, peer).assign(peer=peer) for peer in others)
    table = table.assign(
        case=table.case + " " + table["dtype"], cell=table.speedup.map("{:.2f}×".format)
    )
    shared = table[table.case.isin(table.query("peer != 'torch'").case)]
    return f"{hardware(run)}.\n\n{grid(shared, 'peer')}"


def threads(run: randviz.Run) -> str:
    table = ours(run)
    single = table.query("threads == 1").set_index("case").latency_s
    table["cell"] = [
        f"{row.speedup:.1f}× · {row.gb_per_s:.1f} · {single[row.case] / row.latency_s:.1f}"
        for row in table.itertuples()
    ]
    ceilings = "; ".join(
        f"{c.write_gb_per_s:.0f} and {c.read_gb_per_s:.0f} on {c.threads}"
        for c in run.record.ceilings
    )
    return (
        f"{hardware(run)}. Write and read ceilings in GB/s: {ceilings}.\n\n{grid(table, 'threads')}"
    )


def small(*runs: randviz.Run) -> str:
    tables = []
    for run in runs:
        wall_us = (
            run.timings.pivot_table("wall_s", ["op", "device", "size"], "impl", sort=False) * 1e6
        )
        table = wall_us.reset_index().rename(columns={"op": "case"})
        table["cell"] = [f"{row.randviz:.1f} / {row.torch:.1f}" for row in table.itertuples()]
        tables.append(table.assign(column=table.device + ", " + table["size"].astype(str)))
    return f"{'; '.join(map(hardware, runs))}.\n\n{grid(pd.concat(tables), 'column')}"


def worst(run: randviz.Run) -> str:
    table = ours(run).query("size > 2**16")
    slower = (table.verdict == "slower").sum()
    text = (
        f"{hardware(run)}: {len(table)} cases, geometric mean {gmean(table.speedup):.2f}×, "
        f"{slower} slower than torch."
    )
    rows = table.nsmallest(10, "speedup").assign(speedup=lambda t: t.speedup.map("{:.2f}×".format))
    columns = ["case", "dtype", "shape", *["threads"] * (table.device.iloc[0] == "cpu"), "speedup"]
    return f"{text}\n\n{markdown(rows[columns])}"


def regenerated(page: str) -> str:
    tables = {table.__name__: table for table in (summary, headline, peers, threads, small, worst)}

    def fill(found: re.Match[str]) -> str:
        name, *files = found[1].split()
        runs = (randviz.load(ROOT / "assets" / "runs" / f"{file}.json") for file in files)
        return f"<!-- {found[1]} -->\n{tables[name](*runs)}\n<!-- end -->"

    return re.sub(r"<!-- ([^>]+) -->\n.*?<!-- end -->", fill, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(regenerated(path.read_text()))

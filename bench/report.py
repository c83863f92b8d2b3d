#!/usr/bin/env python3
"""Write the tables of docs/benchmarks.md and bench/results/README.md, and the README's chart.

A table goes between the lines `<!-- table NAME -->` and `<!-- end -->`. NAME is a suite, `hardware`
or `peers`.
"""

import json
import re
from pathlib import Path
from typing import Any

from cases import CASES, SUITES, Case
from chart import Panel, Point, draw_chart

Record = dict[str, Any]
Records = dict[str, Record]

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "bench/results"
TABLES = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
MEASURES = {"read": "reading only", "process": "whole process", "warm": "warm library call"}


def load_records(folder: Path) -> Records:
    files = sorted(folder.glob("[cg]pu.json"))
    return {name: each for file in files for name, each in json.loads(file.read_text()).items()}


def save_records(records: Records, folder: Path, changed: Case) -> None:
    """CPU and GPU figures have a file each, since they may come from different machines."""
    on_cpu = changed.backend == "cpu"
    names = [name for name, case in CASES.items() if (case.backend == "cpu") == on_cpu]
    kept = {name: records[name] for name in names if name in records}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ("cpu.json" if on_cpu else "gpu.json")).write_text(json.dumps(kept, indent=1) + "\n")


def figure(value: float) -> str:
    """Two or three significant digits."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 0.01 else f"{figure(seconds * 1000)} ms"


def size(count: int) -> str:
    return f"{figure(count / 2**30)} GiB" if count >= 2**30 else f"{figure(count / 2**20)} MiB"


def job_text(case: Case) -> str:
    parts = [
        f"{f'k={case.k}' if case.k else f'radius {case.radius}'} {case.metric}",
        case.groups and "groups",
        case.memory and f"`--memory {case.memory}`",
        case.max_allocation and f"`--max-allocation {case.max_allocation}`",
        case.input.suffix == ".svm" and "LIBSVM text",
        MEASURES.get(case.measure),
    ]
    return ", ".join(part for part in parts if part)


def peer_text(peer: Record) -> str:
    if "recall" in peer:
        return f"{duration(peer['seconds'])} ({100 * peer['recall']:.1f}% recall)"
    if "wrong_rows" not in peer:
        return duration(peer["seconds"])
    share = figure(100 * peer["wrong_rows"] / peer["judged_rows"])
    return f"{duration(peer['seconds'])} ({share}% wrong)"


def fastest_peer(record: Record) -> tuple[str, float]:
    name = min(record["peers"], key=lambda name: record["peers"][name]["seconds"])
    return name, record["peers"][name]["seconds"]


def cells(case: Case, records: Records) -> dict[str, str]:
    record = records[case.name]
    rows, columns = record["shape"]
    row = {
        "input": case.input.workload,
        "shape": f"{rows:,} × {columns:,}" + (" sparse" if record["entries"] else ""),
        "job": job_text(case),
        "nearkin": f"**{duration(record['seconds'])}**",
    }
    row |= {name: peer_text(peer) for name, peer in record["peers"].items()}
    if record["peers"]:
        row["speed-up"] = f"{figure(fastest_peer(record)[1] / record['seconds'])}×"
    if case.baseline in records:
        ratio = figure(record["seconds"] / records[case.baseline]["seconds"])
        row["relative time"] = f"{ratio}× {CASES[case.baseline].label}"
    if case.backend != "cpu":
        row["device memory"] = size(record["stats"]["peak_memory_bytes"])
    row["host memory"] = size(record["stats"]["peak_host_bytes"])
    return row


def summary(case: Case, records: Records) -> str:
    """One line for the terminal."""
    row, stats = cells(case, records), records[case.name]["stats"]
    shown = [f"{title} {text.strip('*')}" for title, text in list(row.items())[3:]]
    shown += [
        f"{figure(stats['candidates_per_row'])} candidates",
        " ".join(map(str, stats["plan"].values())),
    ]
    return f"{case.name}: {'; '.join(shown)}"


def markdown(rows: list[dict[str, str]]) -> str:
    if not rows:
        return "Not measured yet.\n"
    last = ["speed-up", "relative time", "device memory", "host memory"]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    titles.sort(key=lambda title: last.index(title) if title in last else -1)
    lines = [titles, ["---"] * len(titles), *([row.get(t, "") for t in titles] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def hardware_rows(records: Records) -> list[dict[str, str]]:
    dates = {
        (name.split("/")[0], each["stats"]["device"], each["host"]): each["date"]
        for name, each in sorted(records.items(), key=lambda item: item[1]["date"])
    }
    titles = ("back end", "device", "host", "measured")
    return [dict(zip(titles, (*key, date), strict=True)) for key, date in sorted(dates.items())]


def peer_rows(records: Records) -> list[dict[str, str]]:
    runs: dict[tuple[str, str], list[int]] = {}
    for record in records.values():
        for name, peer in record["peers"].items():
            timed = peer.get("timed_rows", record["shape"][0])
            runs.setdefault((name, peer["version"]), []).append(timed)
    return [
        {"peer": name, "version": version, "rows timed": f"{min(rows):,} to {max(rows):,}"}
        for (name, version), rows in sorted(runs.items())
    ]


def table(name: str, records: Records) -> str:
    if name in SUITES:
        return markdown([cells(case, records) for case in SUITES[name] if case.name in records])
    return markdown({"hardware": hardware_rows, "peers": peer_rows}[name](records))


def panel(suite: str, records: Records) -> Panel:
    cases = [case for case in SUITES[suite] if case.name in records]
    lines: dict[str, list[Point]] = {}
    for record in (records[case.name] for case in cases):
        for name, run in {"nearkin": record, **record["peers"]}.items():
            point = Point(record["shape"][0], run["seconds"], run.get("recall"))
            lines.setdefault(name, []).append(point)
    case, record = cases[0], records[cases[0].name]
    machine = record["host"] if case.backend == "cpu" else record["stats"]["device"]
    job = f"{case.k} neighbours of {case.input.workload} in {record['shape'][1]} columns"
    return Panel(f"{job}: {machine}", lines)


def measured_suites(records: Records) -> list[str]:
    return [name for name, cases in SUITES.items() if any(case.name in records for case in cases)]


def chart(records: Records) -> str:
    suites = [name for name in measured_suites(records) if name.endswith("-rows")]
    return draw_chart([panel(name, records) for name in suites])


def all_tables(records: Records) -> str:
    names = ("hardware", "peers", *measured_suites(records))
    return (
        "# Every table\n\n`bench/report.py` writes this page from the JSON files beside it.\n"
        "[Benchmarks](../../docs/benchmarks.md) has the method and the inputs.\n"
    ) + "".join(f"\n## {name}\n\n{table(name, records)}" for name in names)


def fill_tables(page: str, records: Records) -> str:
    return TABLES.sub(lambda found: found[1] + table(found[2], records) + found[3], page)


def write_docs(records: Records) -> None:
    page = ROOT / "docs/benchmarks.md"
    page.write_text(fill_tables(page.read_text("utf-8"), records), "utf-8")
    (ROOT / "docs/benchmarks.svg").write_text(chart(records), "utf-8")
    (RESULTS / "README.md").write_text(all_tables(records), "utf-8")


if __name__ == "__main__":
    write_docs(load_records(RESULTS))

"""The chart of time against rows, as SVG: a panel for each machine, on logarithmic axes."""

import math
from dataclasses import dataclass
from html import escape

PANEL_WIDTH, HEIGHT = 520, 330
LEFT, RIGHT, TOP, BOTTOM = 60, 125, 45, 45
OURS, PEER_COLORS, GRID, FAINT = "#0b6bcb", ("#6e7781", "#bc4c00", "#8250df"), "#e4e7eb", "#59636e"
LINE_HEIGHT = 14


@dataclass
class Point:
    rows: int
    seconds: float
    recall: float | None = None


@dataclass
class Panel:
    title: str
    lines: dict[str, list[Point]]  # nearkin's comes first.


@dataclass
class Axis:
    least: float
    most: float
    start: float
    end: float

    def place(self, value: float) -> float:
        share = math.log(value / self.least) / math.log(self.most / self.least)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        powers = range(math.ceil(math.log10(self.least)), math.floor(math.log10(self.most)) + 1)
        return [10.0**power for power in powers]


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(content)}</text>'


def grid(x: Axis, y: Axis) -> list[str]:
    shapes = [text((x.start + x.end) / 2, y.start + 35, "rows", 'text-anchor="middle"')]
    for rows in x.ticks():
        at = x.place(rows)
        shapes.append(f'<path d="M{at} {y.start}V{y.end}" stroke="{GRID}"/>')
        shapes.append(text(at, y.start + 16, f"{rows:,.0f}", 'text-anchor="middle"'))
    for seconds in y.ticks():
        at = y.place(seconds)
        shapes.append(f'<path d="M{x.start} {at}H{x.end}" stroke="{GRID}"/>')
        shapes.append(text(x.start - 6, at + 4, f"{seconds:,g} s", 'text-anchor="end"'))
    return shapes


def is_crowded_above(point: Point, panel: Panel) -> bool:
    """Whether the nearest other line at these rows is the slower one."""
    others = [each for points in panel.lines.values() for each in points if each is not point]
    gaps = [math.log(each.seconds / point.seconds) for each in others if each.rows == point.rows]
    return min(gaps, key=abs, default=0) > 0


def line(name: str, panel: Panel, x: Axis, y: Axis, color: str) -> list[str]:
    points = panel.lines[name]
    places = [(x.place(point.rows), y.place(point.seconds)) for point in points]
    corners = " ".join(f"{left},{top}" for left, top in places)
    shapes = [f'<polyline points="{corners}" fill="none" stroke="{color}" stroke-width="2"/>']
    for point, (left, top) in zip(points, places, strict=True):
        shapes.append(f'<circle cx="{left}" cy="{top}" r="3" fill="{color}"/>')
        if point.recall is not None:
            style = f'text-anchor="middle" fill="{color}" font-size="11"'
            baseline = top + 19 if is_crowded_above(point, panel) else top - 9
            shapes.append(text(left - 6, baseline, f"{point.recall:.0%}", style))
    return shapes


def height_at_edge(points: list[Point], x: Axis, y: Axis) -> float:
    """Where a line would leave the panel, since some end before the others."""
    before, last = points[-2:][0], points[-1]
    run = x.place(last.rows) - x.place(before.rows)
    slope = (y.place(last.seconds) - y.place(before.seconds)) / run if run else 0
    return round(max(y.place(last.seconds) + slope * (x.end - x.place(last.rows)), y.end), 1)


def draw_panel(panel: Panel, left: int) -> list[str]:
    rows = [point.rows for points in panel.lines.values() for point in points]
    times = [point.seconds for points in panel.lines.values() for point in points]
    x = Axis(min(rows) / 1.6, max(rows) * 1.05, left + LEFT, left + PANEL_WIDTH - RIGHT)
    y = Axis(min(times) / 1.5, max(times) * 1.5, HEIGHT - BOTTOM, TOP)
    shapes = [text(left + 16, 26, panel.title, 'font-size="14" font-weight="bold"'), *grid(x, y)]
    colors = dict(zip(panel.lines, (OURS, *PEER_COLORS), strict=False))
    free_top = 0.0
    heights = {name: height_at_edge(points, x, y) for name, points in panel.lines.items()}
    for name, points in sorted(panel.lines.items(), key=lambda item: heights[item[0]]):
        shapes += line(name, panel, x, y, colors[name])
        top = max(heights[name], free_top)
        kind = "exact" if points[-1].recall is None else "with its recall"
        shapes.append(text(x.end + 8, top, name, f'fill="{colors[name]}" font-weight="bold"'))
        shapes.append(text(x.end + 8, top + LINE_HEIGHT, kind, f'fill="{FAINT}"'))
        free_top = top + 2.3 * LINE_HEIGHT
    return shapes


def draw_chart(panels: list[Panel]) -> str:
    width = PANEL_WIDTH * len(panels)
    shapes = [
        each for at, panel in enumerate(panels) for each in draw_panel(panel, at * PANEL_WIDTH)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {HEIGHT}" width="{width}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">\n'
        '<rect width="100%" height="100%" rx="6" fill="white"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )

"""Draws the manual's plots as SVG, from figures that the other benchmarks gave. The x axis is logarithmic.

python benchmarks/plot.py "texts a second" F1 '{"gplinker": [[80, 81.3, "teacher"], [800, 79, "student"]]}' > plot.svg
"""

import json
import math
import sys
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 640, 340, 60, 600, 40, 290
COLOURS = ["#2467a8", "#b4432f", "#3c8a4d", "#777777"]


def plot(x_title: str, y_title: str, series: dict[str, list[list]]) -> str:
    """Each series is a line through points (x, y), which may have a caption as their third item."""
    xs, ys = ([point[axis] for points in series.values() for point in points] for axis in (0, 1))
    first, last, low, high = min(xs) / 1.5, max(xs) * 1.5, math.floor(min(ys)) - 1, math.ceil(max(ys)) + 1

    def across(x: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * math.log(x / first, last / first))

    def up(y: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (y - low) / (high - low))

    def text(x: float, y: float, words: object, anchor: str = "middle", colour: str = "#222") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(str(words))}</text>'

    parts = [f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="#888"/>']
    ticks = (digit * 10**power for power in range(6) for digit in (1, 2, 5))
    parts += [text(across(x), BOTTOM + 18, f"{x:,}") for x in ticks if first <= x <= last]
    parts += [
        text(LEFT - 8, up(y) + 4, y, "end") for y in range(low, high + 1) if y % (5 if high - low > 10 else 1) == 0
    ]
    parts += [text((LEFT + RIGHT) / 2, HEIGHT - 10, x_title), text(LEFT, TOP - 14, y_title)]
    for number, (name, points) in enumerate(series.items()):
        colour, line = COLOURS[number], " ".join(f"{across(x)},{up(y)}" for x, y, *_ in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}"/>')
        parts.append(text(LEFT + 60 + 170 * number, TOP - 14, f"● {name}", "start", colour))
        for x, y, *caption in points:
            parts.append(f'<circle cx="{across(x)}" cy="{up(y)}" r="4" fill="{colour}"/>')
            parts.append(
                text(across(x), up(y) + (18 if number % 2 else -9), caption[0] if caption else y, colour=colour)
            )
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" '
    return "\n".join([opening + 'font-size="13"><rect width="100%" height="100%" fill="white"/>', *parts, "</svg>"])


if __name__ == "__main__":
    print(plot(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))

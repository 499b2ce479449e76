"""Draw the layouts of docs/optical.md: `python docs/images/optical_layouts.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Circle, Ellipse, Polygon, Rectangle

from hwsim.optical.interferometer import layout

LIGHT, INK, GLASS = "#d95f02", "#333333", "#cfe3f3"
COLOURS = ["#7570b3", "#1b9e77", "#e6ab02", "#d95f02"]

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "optical", "font.size": 9})


def label(axes, x, y, text):
    axes.text(x, y, text, ha="center", va="center", color=INK)


def arrow(axes, start, end, colour=LIGHT):
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour})


def box(axes, x, y, width, height, colour=GLASS):
    corner = x - width / 2, y - height / 2
    axes.add_patch(Rectangle(corner, width, height, fc=colour, ec=INK, lw=0.7, zorder=3))


def free_space(axes):
    weights = np.random.default_rng(3).uniform(-1, 1, (4, 4))
    for i in range(4):
        axes.add_patch(Circle((1, 4 - i * 0.7), 0.16, color=LIGHT, zorder=3))
        axes.plot([1, 11.6], [4 - i * 0.7] * 2, color=LIGHT, alpha=0.3, lw=8)
    for j in range(4):
        centre = 4.5 + 2.1 * j
        for side, sign in ((-0.35, 1), (0.35, -1)):
            axes.plot([centre + side] * 2, [4, 1], color=LIGHT, alpha=0.3, lw=8)
            box(axes, centre + side, 0.95, 0.5, 0.35)
            label(axes, centre + side, 0.95, "+" if sign > 0 else "−")
            for i in range(4):
                box(axes, centre + side, 4 - i * 0.7, 0.6, 0.55, str(max(sign * weights[i, j], 0)))
        arrow(axes, (centre, 0.75), (centre, 0.1), INK)
    label(axes, 1, 4.8, "sources x")
    label(axes, 7.6, 4.8, "mask: two pixels for each weight")
    label(axes, 13.8, 3, "a lens spreads each\nsource along a row")
    label(axes, 13.8, 0.9, "a lens gathers each\ncolumn on a detector")


def mesh(axes):
    places = layout("clements", 4)
    for mode in range(4):
        y = 4.2 - mode * 0.9
        axes.plot([0.6, 15], [y, y], color=LIGHT)
        axes.add_patch(Circle((0.6, y), 0.14, color=LIGHT))
        box(axes, 7.8, y, 0.8, 0.35, "#aaaaaa")
        box(axes, 15, y, 0.4, 0.4)
        for x in (6.5, 13.7):
            box(axes, x, y, 0.35, 0.2, COLOURS[2])
    for left in (2, 9.2):
        for column, mode in zip(places.column, places.mode, strict=True):
            x, y = left + 1.15 * column, 3.75 - mode * 0.9
            box(axes, x, y, 0.75, 1.15, "white")
            label(axes, x, y, "θ φ")
    for x, text in ((0.8, "fields x"), (4, "first mesh, Vᵀ"), (7.8, "attenuators, S")):
        label(axes, x, 4.9, text)
    label(axes, 11.3, 4.9, "second mesh, U")
    label(axes, 14.9, 4.9, "homodyne")
    label(
        axes, 8, 0.5, "each box θ φ:  phase φ, splitter, phase θ, splitter.  Yellow: output phases"
    )


def microring(axes):
    for k, colour in enumerate(COLOURS):
        axes.plot([0.8, 2.2], [3.9 - 0.7 * k, 2.85], color=colour)
        axes.add_patch(Circle((0.8, 3.9 - 0.7 * k), 0.14, color=colour))
    for top in (4.3, 2.2):
        axes.plot([2.2, 3.2, 4, 13], [2.85, 2.85, top, top], color=INK)
        axes.plot([10.6, 4.8, 4.8, 13], [top - 0.95] * 2 + [top - 1.25] * 2, color=INK)
        for k, colour in enumerate(COLOURS):
            axes.add_patch(Circle((5.7 + 1.4 * k, top - 0.475), 0.38, fill=False, ec=colour, lw=2))
        for y, sign, port in ((top, "−", "through"), (top - 1.25, "+", "drop")):
            box(axes, 13, y, 0.5, 0.4)
            label(axes, 13, y, sign)
            label(axes, 11.8, y + 0.22, port)
        axes.plot([13, 13], [top, top - 1.25], color=INK, lw=0.7)
        arrow(axes, (13, top - 0.62), (14.4, top - 0.62), INK)
    label(axes, 1.6, 4.8, "a wavelength\nfor each input")
    label(axes, 7.8, 5.05, "a bank for each output, with a heated ring for each wavelength")


def holographic(axes):
    axes.add_patch(Polygon([(1, 2), (4.5, 2), (8, 3), (4.5, 4), (1, 4)], color=LIGHT, alpha=0.25))
    for y, colour in zip((2.1, 3, 3.9), COLOURS, strict=False):
        axes.plot([8, 11.5, 15], [3, 3 + (y - 3) * 0.8, y], color=colour)
        box(axes, 15, y, 0.4, 0.5)
    for k in range(5):
        box(axes, 1, 2.2 + 0.4 * k, 0.25, 0.4, str(0.2 * (3 * k % 5) + 0.1))
    for x in (4.5, 11.5):
        axes.add_patch(Ellipse((x, 3), 0.4, 2.6, fc=GLASS, ec=INK, lw=0.7, zorder=3))
        label(axes, x, 4.8, "lens")
    box(axes, 8, 3, 1.3, 1.5)
    for offset, colour in zip((-0.9, 0, 0.9), COLOURS, strict=False):
        arrow(axes, (8 + 1.4 * offset, 0.9), (8 + 0.4 * offset, 2.2), colour)
        for x in (7.7, 8, 8.3):
            axes.plot([x - offset / 4, x + offset / 4], [2.4, 3.6], color=colour, lw=0.7, zorder=4)
    label(axes, 1.4, 4.8, "inputs x, or\nthe delay line")
    label(axes, 8, 4.6, "crystal: weights, or\nthe filters' spectra")
    label(axes, 14.9, 4.8, "homodyne")
    label(axes, 8, 0.5, "recording: one exposure for each output, each at its own angle")


for draw in (free_space, mesh, microring, holographic):
    figure = plt.figure(figsize=(7.2, 2.45))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 16), ylim=(0, 5.45))
    axes.set_axis_off()
    draw(axes)
    name = f"optical_{draw.__name__}.svg"
    figure.savefig(Path(__file__).with_name(name), metadata={"Date": None, "Creator": None})

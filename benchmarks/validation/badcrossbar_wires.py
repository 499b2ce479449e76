"""Currents through resistive wires, in hwsim and in badcrossbar, in both directions.

Run it where both are installed: `python benchmarks/validation/badcrossbar_wires.py`.
Each figure is the largest difference over the largest current.
"""

import logging

import badcrossbar
import numpy as np

import hwsim

CASES = [(8, 8, 10.0, 10.0), (24, 100, 0.35, 3.0), (100, 24, 20.0, 0.0), (128, 128, 1.0, 2.5)]
G_MAX_S = 1e-4


def solve(volts, cells, word, bit):
    found = badcrossbar.compute(volts.T, 1 / cells, r_i_word_line=word, r_i_bit_line=bit)
    return found.currents.output


def gap(ours, theirs):
    return np.abs(ours - theirs).max() / np.abs(theirs).max()


def main():
    logging.disable(logging.INFO)
    rng = np.random.default_rng(0)
    print("| cells | word, bit (ohm) | forward | transposed | float32 | wires ignored |")
    print("|---|---|---|---|---|---|")
    for rows, columns, word, bit in CASES:
        cells = rng.uniform(G_MAX_S / 100, G_MAX_S, (rows, columns))
        x, d = (rng.uniform(-0.3, 0.3, (20, lines)) for lines in (rows, columns))
        keys = {"mapping": "unsigned", "cell": {"g_max": G_MAX_S}}
        design = hwsim.hardware(kind="analog", wires={"word": word, "bit": bit}, **keys)
        array = design.build().array(cells, bound=G_MAX_S)
        forward = solve(x, cells, word, bit)
        # badcrossbar drives rows only. Turned over, the columns' sensing ends are its drivers.
        backward = solve(d[:, ::-1], cells[::-1, ::-1].T, bit, word)[:, ::-1]
        print(
            f"| {rows} x {columns} | {word:g}, {bit:g} | {gap(array.forward(x), forward):.0e} "
            f"| {gap(array.backward(d), backward):.0e} "
            f"| {gap(array.forward(x.astype(np.float32)), forward):.0e} "
            f"| {gap(x @ cells, forward):.1%} |"
        )


if __name__ == "__main__":
    main()

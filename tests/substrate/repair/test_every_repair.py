"""What holds for every repair, on every kind of hardware that can have it."""

import pickle

import numpy as np
import pytest

import hwsim
from hwsim.faults import locate
from hwsim.substrate.faults import Fault

N = 6  # chips, batch, rows and columns alike, so that a wrong broadcast cannot raise an error
SPARES = {"spare_rows": 2, "spare_columns": 2}
CELLS = {"stuck_low": 0.03, "stuck_high": 0.03}
BITS = {"stuck_low": 0.01, "stuck_high": 0.01}
EVERYWHERE = [SPARES, {"triple": "arrays"}, {"clip": 2}]
MOVING = [{"permute": "both"}, {**SPARES, "permute": "columns"}]
WORDS = [{"secded": True}, {"triple": "weight-bits"}, {**SPARES, "secded": True, "clip": 3}]
PAIRS = [
    {"compensate": True},
    {**SPARES, "permute": "both", "compensate": True, "triple": "arrays"},
]
KINDS = [
    ({"preset": "pcm"}, CELLS, EVERYWHERE + MOVING + PAIRS),
    ({"preset": "reram", "bias": "array", "tile": [4, 4]}, CELLS, [SPARES, *PAIRS]),
    ({"preset": "pulsed"}, CELLS, EVERYWHERE + MOVING),
    ({"preset": "int8"}, BITS, EVERYWHERE + MOVING + WORDS),
    ({"preset": "bfloat16"}, {"stuck_low": 0.02}, EVERYWHERE + MOVING + WORDS),
    (
        {"kind": "fixed", "input": "ap_fixed<8,2>", "weight": "ap_fixed<8,2>"},
        BITS,
        [SPARES, *WORDS],
    ),
    ({"preset": "free-space"}, CELLS, [SPARES, PAIRS[0]]),
    ({"preset": "microring"}, {"stuck_ring": 0.05}, [SPARES, MOVING[0]]),
    ({"preset": "holographic"}, {"dead_detector": 0.1}, [SPARES]),
    ({"preset": "mesh"}, {"dead_detector": 0.1}, [SPARES]),
]
CASES = [(given, faults, repair) for given, faults, repairs in KINDS for repair in repairs]
every_case = pytest.mark.parametrize(
    ("given", "faults", "repair"),
    CASES,
    ids=[f"{g.get('preset', 'exact')}-{'+'.join(r)}" for g, _, r in CASES],
)
rng = np.random.default_rng(0)
W, BIAS = rng.uniform(-1, 1, (N, N)), rng.uniform(-0.3, 0.3, N)
MASK = rng.random((N, N)) < 0.8
X, D = rng.uniform(-1, 1, (2, N, N))
DECAY = rng.uniform(0, 0.2, N)


def life(design, chips, start=W, bound=None):
    """Everything that an array and a filter bank give over their lives, and the chips."""
    made = design.build(chips, engine="numpy")
    array = made.array(start, bound, BIAS, MASK, "dense")
    array.calibrate(2 * X, 2 * D)
    odd = np.array(made.chips) % 2 == 1
    seen = [array.forward(X), array.backward(D)]
    array.write(W)
    seen += [array.forward(X), array.core.column(X[None], 2), array.maxmin(abs(X)), array.read()]
    array.update(X, D, 0.02, DECAY[:, None])
    array.update(D, X, 0.02, DECAY[None], where=odd)
    array.core.update_bias(D[None], 0.01)
    array.write(X[0] / 2, column=np.array(made.chips) % N)
    seen += [array.forward(X), array.backward(D), array.read(), array.bias[:, None]]
    bank = made.fir(W.reshape(3, 2, N), bound, BIAS, MASK.reshape(3, 2, N), "fir")
    seen.append(bank.forward(X[:, :2]))
    return [np.broadcast_to(one, (len(made.chips), *one.shape[1:])) for one in seen], made


@every_case
def test_a_chip_is_the_same_in_any_population_and_has_a_cost(given, faults, repair):
    design = hwsim.hardware(given, faults=faults, repair=repair)
    (every, chips), (alone, chip) = life(design, N), life(design, range(3, 4))
    for among, own in zip(every, alone, strict=True):
        np.testing.assert_allclose(among[3], own[0], rtol=1e-4, atol=1e-5)
    counts = chips.events()["dense"]
    for name, count in chip.events()["dense"].items():
        assert counts[name][3] == pytest.approx(count[0], rel=1e-4), name
    plain = life(hwsim.hardware(given, faults=faults), N)[1].cost()
    cost = pickle.loads(pickle.dumps(chips)).cost()
    assert np.all(cost.area == plain.area if repair == PAIRS[0] else cost.area > plain.area)


@every_case
def test_the_original_cells_keep_their_faults(given, faults, repair):
    plain, repaired = (
        hwsim.hardware(given, faults=faults, repair=keys).build(N).array(W, bias=BIAS)
        for keys in ({}, repair)
    )
    for name in faults:
        assert locate(plain, name).any()
        np.testing.assert_array_equal(locate(plain, name), locate(repaired, name))


@pytest.mark.parametrize("preset", ["pcm", "int8", "float32"])
@pytest.mark.parametrize("repair", [SPARES, {"clip": 5}], ids=str)
def test_a_chip_that_needs_no_repair_keeps_its_mismatch_and_its_noise(preset, repair):
    given = {"preset": preset} | ({"mismatch.cell": 0.02} if preset == "pcm" else {})
    plain, repaired = (life(hwsim.hardware(given, repair=r), N)[0] for r in ({}, repair))
    for before, after in zip(plain, repaired, strict=True):
        np.testing.assert_array_equal(before, after)


MENDED = [
    ({"kind": "analog"}, "dead_row", {"spare_rows": 2}),
    ({"kind": "analog", "bias": "array"}, "dead_column", {"spare_columns": 2}),
    ({"kind": "analog"}, "dead_neuron", {**SPARES, "permute": "both"}),
    ({"kind": "analog"}, "saturated_neuron", {"spare_columns": 2}),
    ({"kind": "analog", "scale": "column"}, "stuck_high", SPARES),
    ({"kind": "analog"}, "stuck_high", {**SPARES, "permute": "both"}),
    ({"kind": "analog"}, "stuck_high", {"triple": "arrays"}),
    ({"kind": "analog"}, "dead_neuron", {"triple": "arrays"}),
    ({"kind": "digital"}, "cut_connection", {**SPARES, "permute": "rows"}),
    ({"kind": "fixed"}, "flipped", {"secded": True}),
    ({"kind": "digital"}, "flipped", {"triple": "weight-bits"}),
]


@pytest.mark.parametrize("knowledge", ["measured", "perfect"])
@pytest.mark.parametrize("start", [W, 0 * W], ids=["programmed", "blank"])
@pytest.mark.parametrize(("given", "fault", "repair"), MENDED, ids=str)
def test_a_mended_chip_reads_writes_and_learns_as_a_sound_one(
    given, fault, repair, start, knowledge, tmp_path
):
    # A map gives each chip a fault of its own, and leaves the added cells sound.
    columns = {"dead_row": "row", "flipped": "row,column,bit"}.get(fault, "row,column")
    columns = "column" if fault.endswith(("column", "neuron")) else columns
    columns += ",plane" * (fault == "stuck_high")
    cells = np.argwhere(MASK & (abs(W) > 0.2))[::3]
    rows = [{"row": r, "column": c, "bit": 22, "plane": 0} for r, c in cells[:N]]
    lines = [
        ",".join([str(k), *(str(r[c]) for c in columns.split(","))]) for k, r in enumerate(rows)
    ]
    (file := tmp_path / "map.csv").write_text("\n".join([f"chip,{columns}", *lines]))
    if "spare_columns" in repair or "spare_rows" in repair:
        repair = {**repair, "test": {"knowledge": knowledge}}
    elif knowledge == "perfect":
        return
    faulty = hwsim.hardware(given, faults={fault: Fault(file=str(file))})
    sound, broken, mended = (
        life(design, N, start, bound=1.5)[0]
        for design in (hwsim.hardware(given), faulty, hwsim.hardware(faulty, repair=repair))
    )
    assert not np.allclose(broken[2], sound[2], rtol=0, atol=1e-12)
    for wanted, found in zip(sound[2:], mended[2:], strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("given", "repair", "reason"),
    [
        ({"preset": "pcm"}, {"secded": True}, "words of bits"),
        ({"preset": "mesh"}, {"triple": "weight-bits"}, 'use "arrays"'),
        ({"preset": "int8"}, {"compensate": True}, "pair of cells"),
        ({"kind": "analog", "mapping": "offset"}, {"compensate": True}, "differential"),
        ({"preset": "pulsed"}, {"compensate": True}, "blind pulses"),
        ({"preset": "mesh"}, {"permute": "rows"}, "many shifters"),
        ({"preset": "int8"}, {"secded": True, "test.reads": 2}, "only spares"),
        ({"preset": "int8"}, {"uncorrectable": "zero"}, "needs secded"),
        ({"preset": "int8"}, {"clip_to": "zero"}, "needs clip"),
        ({"preset": "int8"}, {"secded": True, "triple": "weight-bits"}, "two codes"),
        ({"preset": "int8"}, {"spare_row": 1}, "spare_rows"),
        ({"preset": "int8"}, {"spare_rows": -1}, "spare_rows"),
    ],
)
def test_an_impossible_repair_is_refused_with_the_reason(given, repair, reason):
    with pytest.raises(hwsim.InputError, match=reason):
        hwsim.hardware(given, repair=repair)


def test_a_repair_can_be_for_one_layer():
    chips = hwsim.hardware("int8", layers={"last": {"repair.secded": True}}).build()
    arrays = [chips.array(W, name=name) for name in ("first", "last")]
    first, last = (array.events() for array in arrays)
    assert "check_bits" not in first
    assert last["check_bits"] == 5 * N * N


@pytest.mark.parametrize("repair", [{**SPARES, "permute": "both"}, *WORDS[:2]], ids=str)
def test_repaired_fixed_point_agrees_bit_for_bit_on_both_engines(repair, opencl):
    design = hwsim.hardware("int8", faults=BITS, repair=repair)
    sums = []
    for engine in ("numpy", "opencl"):
        array = design.build(N, engine=engine).array(W, bias=BIAS)
        array.calibrate(X, D)
        sums.append([array.forward(X), array.backward(D)])
    np.testing.assert_array_equal(*sums)

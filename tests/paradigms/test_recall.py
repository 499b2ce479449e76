import numpy as np
import pytest

from hwsim import InputError, paradigms
from hwsim.data import Dataset
from hwsim.paradigms.recall import iterate

RNG = np.random.default_rng(7)
SIGNS, OTHERS = RNG.choice([-1.0, 1.0], (2, 4, 48))
SETS, NAMES = 1.0 * (RNG.permutation(48) % 4 == np.arange(4)[:, None]), np.array(list("abcd"))
INPUT = RNG.uniform(0, 30, (90, 1))
USERS_DATA = [
    ("AdditiveGrossberg", SIGNS, None),
    ("ShuntingGrossberg", 255 * SETS, None),
    ("ContinuousHopfield", 100 * RNG.random((7, 2)), None),
    ("BAM", SIGNS, OTHERS),
    ("BAM", SIGNS, NAMES),
    ("AdaptiveBAM", SIGNS, OTHERS),
    ("TemporalAssociativeMemory", SIGNS, None),
    ("LearningMatrix", SETS, NAMES),
    ("SparseDistributedMemory", SIGNS, None),
    ("LinearAssociativeMemory", SIGNS, OTHERS),
    ("OptimalLinearAssociativeMemory", SIGNS, np.array([0.5, 2, -1, 4])),
    ("FuzzyAssociativeMemory", INPUT, np.sqrt(INPUT[:, 0])),
    ("FuzzyAssociativeMemory", np.tile(SETS, (6, 1)), np.arange(24.0) % 4),
    ("BrainStateInABox", SIGNS, None),
    ("FuzzyCognitiveMap", SETS[RNG.integers(4, size=150)], None),
]
FEEDBACK = [
    "AdditiveGrossberg",
    "ShuntingGrossberg",
    "ContinuousHopfield",
    "BAM",
    "AdaptiveBAM",
    "BrainStateInABox",
    "FuzzyCognitiveMap",
    "SparseDistributedMemory",
]


def test_each_vector_says_how_it_ended():
    def step(x, where):
        return np.select([x < 3, x == 3, x < 30, x < 1000], [x + 1, x, 30 - x, x + 1], np.nan)

    found = iterate(step, np.array([[[0.0], [10], [100], [999]]]), 20)
    assert found.outcome[0].tolist() == ["settled", "cycled", "unfinished", "diverged"]
    assert found.steps[0, [0, 2]].tolist() == [4, 20]


def test_a_cue_costs_the_same_alone_and_in_a_batch():
    net = paradigms.BrainStateInABox().fit(SIGNS)
    cues = SIGNS * [[1], [0.5], [0.1], [0.01]]
    together, in_turn = net.deploy("float64"), net.deploy("float64")
    steps = together.recall(cues).steps
    assert steps.tolist() == [in_turn.recall(cue).steps for cue in cues]
    assert together.events() == in_turn.events()
    assert together.events()["weights"]["forward_reads"] == steps.sum()


@pytest.mark.parametrize("name", FEEDBACK)
def test_a_population_recalls_as_its_single_chips_with_as_many_chips_as_cues_and_units(name):
    rows = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 1, 1], [0, 0, 0, 1.0]])
    paradigm = getattr(paradigms, name)
    rows = 2 * rows - 1 if paradigm.PATTERNS == "bipolar" else rows
    small = {"locations": 20} if name == "SparseDistributedMemory" else {}
    options = {"hardware": "free-space", "engine": "numpy", "max_steps": 15} | small
    if "epochs" in paradigm().get_params():
        options["epochs"] = 1
    together, alone = (paradigm(chips=c, **options).fit(rows[:3]) for c in (4, range(2, 3)))
    for _ in range(2):
        everyone, one = together.recall(rows), alone.recall(rows)
        np.testing.assert_allclose(everyone.state[2:3], one.state, atol=1e-5)
        np.testing.assert_array_equal(everyone.outcome[2:3], one.outcome)
        np.testing.assert_array_equal(everyone.steps[2:3], one.steps)


@pytest.mark.parametrize(("name", "X", "y"), USERS_DATA)
def test_a_standard_task_takes_a_users_arrays(name, X, y):
    task = getattr(paradigms, name).task(Dataset("mine", X, y))
    task.fit(model := task.model({}))
    metric = task.metrics[0]
    gain = task.measure(model, [metric.name])[metric.name].mean() - task.trivial(metric.name)
    assert gain * (1 if metric.higher_is_better else -1) > 0.05


def test_a_task_names_the_data_that_its_memory_cannot_store():
    with pytest.raises(InputError, match="every value of mine to be -1 or"):
        paradigms.BAM.task(Dataset("mine", SETS, OTHERS))


def test_a_refused_fit_leaves_the_memory_as_it_was():
    memory = paradigms.LinearAssociativeMemory().fit(SIGNS, OTHERS)
    before = memory.predict(SIGNS)
    with pytest.raises(InputError, match="all zeros"):
        memory.fit(np.zeros((2, 5)))
    np.testing.assert_array_equal(memory.predict(SIGNS), before)

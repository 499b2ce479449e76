"""The findings name the cause of a result that would otherwise mislead."""

import pytest


@pytest.mark.filterwarnings("error::hwsim.network.shortfall.UpdatesCutShortWarning")
def test_updates_that_a_pulse_train_cut_short_are_reported(run):
    results = run("""
        chips = 2
        [model]
        paradigm = "learning-matrix"
        training = "on-chip"
        [hardware.trains]
        preset = "pulsed"
        [hardware.register]
        preset = "pulsed"
        pulses.rule = "mixed-precision"
    """)
    cut, once = results.findings.cautions
    assert cut.startswith("On trains, over a tenth of an array's updates were cut short")
    assert once.startswith("Each network was trained once")


def test_a_design_that_beats_float_is_put_down_to_the_network(run):
    # The memory's crosstalk is least if its outputs are shrunk a little, as the optics do.
    results = run("""
        chips = 4
        hardware = { plain.preset = "float32", optics.preset = "free-space" }
        [model]
        paradigm = "linear-associative-memory"
    """)
    (note,) = results.findings.cautions
    assert note.startswith("The same weights do better on optics than in float")


def test_a_lead_below_the_rounding_of_float32_names_no_winner(run):
    results = run("""
        chips = 2
        hardware = { plain.preset = "float32", integer.preset = "int8" }
        [model]
        paradigm = "shunting-grossberg"
        training = "on-chip"
    """)
    assert 0 < results.summary["mean"].max() - results.summary["mean"].min() < 1e-9
    assert "no design is clearly the best" in results.findings.answer[0]


def test_running_out_of_categories_is_named_as_the_cause(run):
    results = run('chips = 2\n[model]\nparadigm = "art1"\ncategories = 5')
    assert "because it runs out of categories" in results.findings.cautions[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("training", ["offline", "on-chip"])
def test_a_rate_that_diverges_fails_its_chips_and_not_the_study(run, training):
    results = run(f"""
        chips = 2
        [model]
        paradigm = "adaline"
        training = "{training}"
        [hardware.plain]
        preset = "float32"
        model.learning_rate = 0.3
        [hardware.memory]
        preset = "pcm"
        sweep = {{ "model.learning_rate" = [0.01, 5] }}
    """)
    assert not results.failures
    assert results.summary["failed_chips"].tolist() == [2, 0, 2]


@pytest.mark.parametrize(("dac", "told"), [("bits = 8", True), ('range = "vector"', False)])
def test_a_gain_that_may_come_from_input_scaling_is_not_put_down_to_learning(run, dac, told):
    results = run(f"""
        chips = 2
        [model]
        paradigm = "backpropagation"
        epochs = 1
        [hardware.cells]
        kind = "analog"
        dac.{dac}
        sweep = {{ "model.training" = ["offline", "on-chip"] }}
    """)
    assert ("gain of cells (model.training=on-chip) may come" in str(results.findings)) == told

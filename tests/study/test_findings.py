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
    (note,) = results.findings.cautions
    assert note.startswith("On trains, over a tenth of an array's updates were cut short")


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

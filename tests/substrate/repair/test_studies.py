import pytest

import hwsim
from hwsim.study.evaluation import evaluate

FAULTY = {"kind": "analog", "faults": {"stuck_high": 0.04}}


def study(model=None, **hardware):
    model = model or {"paradigm": "backpropagation", "hidden": [16], "epochs": 6}
    return {"chips": 6, "model": model, "hardware": hardware}


def test_a_study_sweeps_repairs_and_retrains_on_the_same_chips(tmp_path):
    points = [{"repair.spare_rows": 0}, {"repair.compensate": True}, {"model.retrain_epochs": 1}]
    hwsim.run(keys := study(faulty={**FAULTY, "sweep": points}), out=tmp_path)
    loaded = hwsim.study.load(keys)
    plain, *repaired = (evaluate(loaded, d, range(6)).values.ravel() for d in loaded.designs)
    for accuracy in repaired:
        assert (accuracy > plain).all()
    alone = evaluate(loaded, loaded.designs[2], range(4, 5))
    assert alone.values.item() == repaired[1][4]
    assert "retrain_epochs" in (tmp_path / "run.json").read_text()


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ({"paradigm": "hopfield", "retrain_epochs": 1}, "does not learn from its errors"),
        ({"paradigm": "adaline", "retrain_epochs": 1, "training": "on-chip"}, "trained in float"),
        ({"paradigm": "adaline", "retrain_headroom": 2}, "needs retrain_epochs"),
    ],
)
def test_retraining_that_would_do_nothing_is_refused(model, reason):
    with pytest.raises(hwsim.InputError, match=reason):
        hwsim.study.load(study(model, faulty=FAULTY))

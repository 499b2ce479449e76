"""scikit-learn's own checks, on the competitive and error-correcting paradigms."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from hwsim import paradigms

OUTSIDE_ART2 = {
    "check_clustering": "its data are negative in places, whatever the estimator's tags say",
    "check_estimators_dtypes": "its data hold a row of zeros, which has no direction",
    "check_fit2d_1feature": "its data hold a row of zeros, which has no direction",
}


@pytest.mark.parametrize(
    ("model", "exempt"),
    [
        (paradigms.Perceptron(epochs=10), {}),
        (paradigms.Adaline(), {}),
        (paradigms.AdalineClassifier(), {}),
        (paradigms.Madaline(epochs=5), {}),
        (paradigms.LearningVectorQuantizer(steps=300), {}),
        # The clustering check expects about as many clusters as its three blobs.
        (paradigms.SelfOrganisingMap(grid=3, steps=300), {}),
        (paradigms.LVQ1(steps=300), {}),
        (paradigms.CounterpropagationClassifier(steps=300), {}),
        # A table needs many entries to fit the ten features of the regression check.
        (paradigms.CounterpropagationRegressor(units=150, steps=300), {}),
        # The checks give real numbers, and some rows of them are all below any threshold.
        (paradigms.ART1(threshold=0, complement=True), {}),
        (paradigms.ART2(), OUTSIDE_ART2),
        (paradigms.ART2A(), OUTSIDE_ART2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_it_passes_scikit_learns_checks(model, exempt):
    results = check_estimator(model, expected_failed_checks=exempt, on_skip=None)
    assert {one["check_name"] for one in results if one["status"] == "xfail"} == set(exempt)

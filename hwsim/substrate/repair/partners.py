"""Compensation: when one cell of a differential pair is stuck, its partner makes up for it."""

import numpy as np

from hwsim.arrays import Floats
from hwsim.substrate.repair.survey import Survey


def offsets(survey: Survey) -> Floats:
    """What each pair with one stuck cell reads when it is asked for 0, and 0 for any other.

    From 0 to 1 only the plus cell moves, and from 0 to -1 only the minus cell. So a pair that
    follows one way and not the other has one stuck cell, and asking for so much less cancels it.
    """
    low, zero, high = survey.errors
    follows_up, follows_down = np.abs(high - zero) < 0.5, np.abs(low - zero) < 0.5
    found: Floats = np.where(follows_up != follows_down, zero, 0)
    return found


def compensated(survey: Survey) -> Survey:
    """The errors that are left. A partner can only pull one way, so the other end stays wrong."""
    shift = offsets(survey)
    low, zero, high = survey.errors
    left = [np.where(shift < 0, 0, low), zero - shift, np.where(shift > 0, 0, high)]
    return Survey(survey.levels, np.stack(left))

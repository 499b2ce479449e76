"""The paradigms of Simpson's *Artificial Neural Systems*, and the FIR network.

Each is imported when it is first used.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "adaline": ["Adaline", "AdalineClassifier", "Madaline"],
    "adaptive_bam": ["AdaptiveBAM"],
    "art1": ["ART1"],
    "art2": ["ART2", "ART2A"],
    "avalanche": ["AvalancheMatchedFilter"],
    "backpropagation": ["BackpropagationClassifier", "BackpropagationRegressor"],
    "bam": ["BAM"],
    "boltzmann": ["BoltzmannMachine"],
    "brain_state": ["BrainStateInABox"],
    "cauchy": ["CauchyMachine", "CauchySearch"],
    "cognitive_map": ["FuzzyCognitiveMap"],
    "continuous_hopfield": ["ContinuousHopfield"],
    "counterpropagation": ["CounterpropagationClassifier", "CounterpropagationRegressor"],
    "critic": ["AdaptiveHeuristicCritic"],
    "drive_reinforcement": ["DriveReinforcement"],
    "fir_filter": ["FIRFilter"],
    "fir_network": ["FIRNetwork"],
    "fuzzy_memory": ["FuzzyAssociativeMemory"],
    "grossberg": ["AdditiveGrossberg", "ShuntingGrossberg"],
    "hopfield": ["Hopfield"],
    "learning_matrix": ["LearningMatrix"],
    "linear_memory": ["LinearAssociativeMemory", "OptimalLinearAssociativeMemory"],
    "perceptron": ["Perceptron"],
    "quantizer": ["LVQ1", "LearningVectorQuantizer", "SelfOrganisingMap"],
    "reward_penalty": ["AssociativeRewardPenalty"],
    "sparse_memory": ["SparseDistributedMemory"],
    "temporal_memory": ["TemporalAssociativeMemory"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

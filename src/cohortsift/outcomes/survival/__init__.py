"""The time to an event, which may be censored, or prevented by a competing event."""

from cohortsift.outcomes.survival.horizons import RiskByHorizon
from cohortsift.outcomes.survival.outcome import Survival
from cohortsift.outcomes.survival.sweeps import CENSORED, COMPETING, EVENT

__all__ = ["CENSORED", "COMPETING", "EVENT", "RiskByHorizon", "Survival"]

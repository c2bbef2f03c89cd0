"""What is known without simulation: exact values, the paper's approximations, and ceilings."""

from hdpower.theory.ceiling import rotation_invariant_ceiling
from hdpower.theory.medians import nominal_gamma
from hdpower.theory.paper import log_paper
from hdpower.theory.population import log_population

__all__ = ["log_paper", "log_population", "nominal_gamma", "rotation_invariant_ceiling"]

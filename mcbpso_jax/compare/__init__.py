"""Optimisers side by side on one table: the runs, their indicators, and tests of the differences."""

from mcbpso_jax.compare.baseline import Pymoo
from mcbpso_jax.compare.comparison import Comparison, compare_optimizers, run_comparison
from mcbpso_jax.compare.options import Rules
from mcbpso_jax.compare.runs import Rival

__all__ = ["Comparison", "Pymoo", "Rival", "Rules", "compare_optimizers", "run_comparison"]

"""The name by which compare/page.py knows an objective's title."""

from mcbpso_jax.outcomes.screening.words import objective_title

__all__ = ["objective_title"]

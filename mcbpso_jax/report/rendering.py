"""The Jinja environment of the report and the scorecard. Everything that it prints is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcbpso_jax.report import wording
from mcbpso_jax.report.charts import people, svg
from mcbpso_jax.survey.notes import count

_FILTERS = (
    wording.figures,
    wording.fixed,
    wording.level,
    wording.percent,
    wording.series,
    wording.shown,
    wording.points,
    wording.stopping_change,
)


@cache
def environment() -> Environment:
    """Templates come from report/templates."""
    made = Environment(
        loader=PackageLoader("mcbpso_jax.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Each template is used once, so folding its constants takes longer than it saves.
        optimized=False,
    )
    made.filters |= {function.__name__: function for function in _FILTERS}
    made.filters |= {"counted": count, "measure": wording.measure_title, "objective": wording.objective_title}
    made.globals |= {
        "interval": wording.interval,
        "MEASURES": wording.MEASURES,
        "draw": svg.draw,
        "draw_people": people.draw,
    }
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return made

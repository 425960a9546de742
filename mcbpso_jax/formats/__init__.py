"""The files that a form leaves in. To add one, write a `Format` in a file of its own and list it here."""

from mcbpso_jax.formats.redcap import REDCAP
from mcbpso_jax.formats.scorecard import SCORECARD
from mcbpso_jax.formats.web import WEB
from mcbpso_jax.formats.xlsform import XLSFORM

FORMATS = {kind.name: kind for kind in (SCORECARD, REDCAP, WEB, XLSFORM)}
DEFAULT_FORMATS = (SCORECARD.name, REDCAP.name)

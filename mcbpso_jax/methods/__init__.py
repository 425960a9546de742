"""The ways of finding forms. To add one, write a `Method` in a file of its own and list it here."""

from mcbpso_jax.methods.base import Method
from mcbpso_jax.methods.guided import Guided
from mcbpso_jax.methods.multiswarm import Multiswarm
from mcbpso_jax.methods.paper import PaperMethod

GUIDED, PAPER = Guided(), PaperMethod()
METHODS: dict[str, Method] = {method.name: method for method in (GUIDED, PAPER, Multiswarm())}

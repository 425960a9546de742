"""`mcbpso evaluate`."""

from typing import Annotated

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli.options import option, split


def command(
    directory: opt.Saved,
    data: opt.Data,
    items: Annotated[list[str], option("The items that the experts chose.", None, metavar="A,B,C")],
) -> None:
    """Fit a form of your own items on the study's data, and add it to the result."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.printers import printer_of
    from mcbpso_jax.study.experts import evaluate
    from mcbpso_jax.survey import Names

    runtime.start()
    with saving.holding(directory, data) as result:
        names = Names(result.contents.data.items).rejoined(split(items))
        member = result.entry(evaluate(result, data, names))
        result.save(directory, overwrite=True)
    printer_of(result.contents).added(result.contents, member, result.entry(), directory)

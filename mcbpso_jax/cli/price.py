"""`mcbpso price`."""

from pathlib import Path
from typing import Annotated

import typer

from mcbpso_jax.cli import options as opt
from mcbpso_jax.cli.options import option

_SOURCE = 'The folder of a saved result, or a table with the column "items" (names separated by ";").'


def command(
    source: Annotated[Path, typer.Argument(metavar="DIR|FILE", help=_SOURCE)],
    costs: Annotated[
        Path | None, option("A cost table. Default: the result's own.", None, metavar="FILE")
    ] = None,
    budget: Annotated[float | None, option("Mark the subsets that cost no more.", None, metavar="X")] = None,
    out: Annotated[
        Path | None, option("Also write the table to this .csv or .xlsx file.", None, metavar="FILE")
    ] = None,
    encoding: opt.Encoding = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Price a result's forms, or any list of subsets, and mark the dominated."""
    from mcbpso_jax.cli import runtime, saving
    from mcbpso_jax.cli.console import say, show_table
    from mcbpso_jax.cli.outputs import Output
    from mcbpso_jax.errors import InputError
    from mcbpso_jax.survey import join_names
    from mcbpso_jax.survey.files.output import table_writer

    runtime.start()
    from mcbpso_jax.study.pricing import price_list, price_result
    from mcbpso_jax.study.result import load_result

    saving.check_output(out, source, source, costs)
    if source.is_dir():
        table = price_result(load_result(source), costs, budget=budget, encoding=encoding)
    elif not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    elif costs is None:
        raise InputError("A list of subsets needs a cost table. Name one with --costs.")
    else:
        table = price_list(source, costs, budget=budget, encoding=encoding)

    shown = table.drop(columns="items").assign(items=table["items"].str.join(", "))
    rows = ([_cell(value) for value in row] for row in shown.to_dict("split")["data"])
    show_table("Subsets, cheapest first", [name.replace("_", " ") for name in shown.columns], rows)
    if "dominated" in table:
        say("\nDominated: another subset is cheaper and no worse, or better and no dearer.")
    if any(name.startswith("search_") for name in table):
        say("That goes by the search scores, which are optimistic and are not performance.")
    if out is not None:
        saving.write_output(
            Output(out, "price", overwrite),
            table_writer(out)(table.assign(items=table["items"].map(join_names))),
        )
        say(f"Wrote {out}.")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if value != value else f"{value:,.2f}" if abs(value) >= 10 else f"{value:.4g}"
    return str(value)

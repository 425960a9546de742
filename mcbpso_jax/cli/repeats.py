"""Options that are given twice. The parser would keep the last value and drop the others without a word."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from mcbpso_jax.errors import InputError

_ADVICE = {
    "--target": "A study has one outcome: run one for each, and leave the others out with --exclude.",
    "--where": 'Join the rules into one, as in "age >= 18 and sex == 2".',
}


class RefusingRepeats(TyperCommand):
    """A command whose options can be given once, unless they take a list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, times in given.items():
            # A plain flag says the same thing each time.
            plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not (option.multiple or plain_flag):
                name = "/".join((*option.opts, *option.secondary_opts))
                advice = _ADVICE.get(name, "Give it once.")
                raise InputError(f"{name} was given {times} times, and takes one value. {advice}")
        return super().parse_args(ctx, args)

"""Preparing a table's rows as `reduce` does, for the commands that study them and fit no chain."""

from typing import Annotated, Any

from typer import Option

from lowdim.cli.options import say

Order = Annotated[
    list[str] | None,
    Option(metavar="A,B,C", help="Answers from least to most. Columns of them are used as 1, 2, 3..."),
]


def prepared_rows(selection: Any, step: Any) -> Any:
    """The selection's rows, after a `Normalize` step if there is one."""
    from lowdim.methods.chains import rows_after
    from lowdim.workflow.engine import Engine
    from lowdim.workflow.fitting import summary

    rows = Engine().rows(selection)
    if step is None:
        return rows
    say(summary(step.fit(rows)))
    return rows_after(step, rows)

"""`lowdim demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def demo(
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.html", help="Where to write the page.")
    ] = Path("lowdim-demo.html"),
) -> None:
    """Compare the methods on 1,797 handwritten digits.

    \b
    Example:
      lowdim demo -o digits.html
    """
    from sklearn.datasets import load_digits

    import lowdim
    from lowdim.cli.compare import show
    from lowdim.io.atomic import check_writable

    check_writable(output)
    X, y = load_digits(return_X_y=True, as_frame=True)
    loading = "from sklearn.datasets import load_digits\nX, y = load_digits(return_X_y=True)"
    show(
        lowdim.compare(X, y.rename("digit")).of_file(
            "the digits of scikit-learn", ["digits.csv", "--label", "digit"], loading
        ),
        output,
    )

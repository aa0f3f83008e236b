"""Optional libraries."""

from collections.abc import Iterator
from contextlib import contextmanager

from semaug.errors import SemaugError


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SemaugError(f"{purpose} needs {error.name}: pip install 'semaug[{name}]'") from None

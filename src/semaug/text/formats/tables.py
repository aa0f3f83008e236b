"""A table of sentences: its title, its header, and the columns to read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.delimited import RARE, Row, has_text, is_number, read_rows
from semaug.text.formats.fields import HEAD, MOST_COLUMNS, Column, Layout, Sides
from semaug.text.lines import File

TITLE_ROWS = 20  # at most this many stand above a header
_NAME = re.compile(r"([^\W\d][\w-]{0,30}( [\w()-]{1,20})?:?)?")  # up to two words, as a column is called


def parse_columns(given: Sequence[str]) -> tuple[Column, ...]:
    numbers = [int(column) for column in given if column.isdecimal()]
    if len(given) == 1 or 0 in numbers or 0 < len(numbers) < len(given) or len(set(given)) < len(given):
        raise SemaugError("`columns` lists the source's column and then the target's, by name or by number from 1")
    return tuple(numbers or given)


def read_table(path: File, is_csv: bool, sides: Sides) -> Iterator[Segment]:
    rows = read_rows(path, is_csv, sides)
    head = list(islice(rows, HEAD))
    filled = [(number, [cell.strip() for cell in cells]) for number, cells in head if has_text(cells)]
    for number, cells in filled:
        if len(cells) > MOST_COLUMNS:
            raise SemaugError(f"{path}, line {number}: more than {MOST_COLUMNS} columns. Put one pair on a row.")
    start, layout = _header(path, filled, sides)
    header = dict(head)[start] if layout else []
    body = [cells for number, cells in filled if number > start]
    widths = Counter(sorted(map(len, body if sides.source or not header else [])))
    width = max(len(header), max(widths, key=widths.__getitem__, default=0), 2 if sides.source else 1)
    if not layout and body and (plainly := _is_header(body, sides)) is not False:
        if not sides.columns:
            raise SemaugError(
                f"{path}: its first row ({', '.join(body[0])}) looks like a header, but does not name {sides}. "
                + sides.advice
            )
        header = next(cells for number, cells in head if number > start and has_text(cells)) if plainly else []
    if sides.columns and isinstance(sides.columns[0], int):
        layout = Layout([int(column) - 1 for column in sides.columns])
    layout = layout or _sentence_columns(path, body, width, sides)
    sides.check_order(path, layout, body)
    target, needed = layout.places[1], max(layout.places[:2]) + 1
    padding = [""] * max(width, max(layout.places) + 1)
    for number, cells in chain(head, rows):
        if number <= start or (header and cells == header):  # it comes again where files were joined
            continue
        if not len(cells) == width == len(padding):
            short = len(cells) < needed or (len(cells) < width and is_number(cells[target]))  # a score moved left
            if has_text(cells[width:]) or (short and has_text(cells)):
                raise _ragged(f"{path}, line {number}", len(cells), max(width, needed))
            cells = cells + padding
        if texts := sides.pick(layout, cells):
            yield texts[0], present(texts[1:])


def _header(path: File, rows: list[Row], sides: Sides) -> tuple[int, Layout | None]:
    """The line of the header and its layout, or else the last line of any title."""
    by_name = bool(sides.columns) and isinstance(sides.columns[0], str)
    above = 0  # the line of a row that reads like a pair
    for count, (number, cells) in enumerate(rows[: TITLE_ROWS + 1 if sides.source else 1], 1):
        where, below = f"{path}, line {number}", [cells for _, cells in rows[count:]]
        if by_name and (layout := sides.by_columns(cells)):
            return number, layout
        if by_name or (not sides.source and any(map(is_number, cells))):  # as in Tatoeba's 1, deu, Hallo
            continue
        names = [cell for i, cell in enumerate(cells, 1) if i in sides.columns][:2] if sides.columns else cells
        if layout := sides.by_names(names, where, () if sides.columns else below):
            if above:
                raise SemaugError(f"{where}: this looks like a header, but line {above} like a pair. Remove one.")
            if not sides.columns:
                _check_header(where, cells, below, layout.places[:2])
            return number, layout
        if not above and sum(any(map(str.isalpha, cell)) for cell in cells) > 1 and not re.search("^#|:$", cells[0]):
            above = number
    if by_name:
        raise SemaugError(f"{path} has no header with the columns {', '.join(map(str, sides.columns))}")
    first = next((i for i, (_, cells) in enumerate(rows[: TITLE_ROWS + 1]) if sum(map(bool, cells)) > 1), 0)
    is_title = first and rows[first][0] > rows[first - 1][0] + 1  # rows of one cell, with an empty row under them
    return rows[first][0] - 1 if is_title else 0, None


def _check_header(where: str, header: list[str], body: list[list[str]], places: Sequence[int]) -> None:
    """Refuse a header whose columns hold no sentences."""
    below = {i: [cells[i] for cells in body if len(cells) > i and cells != header] for i in places}
    if all(set(cells) == {header[i]} for i, cells in below.items()):
        raise SemaugError(f"{where}: every row names the languages, so this is no header. Say which `columns` to read.")
    for i, cells in below.items():
        if len(cells) > 10 and all(map(is_number, cells)):
            raise SemaugError(f"{where}: the column under '{header[i]}' has only numbers. Say which `columns` to read.")


def _is_header(body: list[list[str]], sides: Sides) -> bool | None:
    """Whether the first row is a header of unknown names. None if it is only bare words above sentences."""
    first, *rest = body
    names = list(filter(None, first))
    if len(names) > 1 and names == list(map(str, range(len(names)))):  # as pandas numbers columns
        return True
    if not all(map(_NAME.fullmatch, names)) or (rest and set(names) & set(rest[0])):
        return False
    over_numbers = any(all(map(is_number, below)) for _, *below in zip(*body, strict=False) if len(below) > 1)
    if (
        (over_numbers and len(first) > 1 + bool(sides.source))
        or len({found and found.subtag for found in map(sides.language_of, names)}) > 1
        or ("_" in "".join(names) and "_" not in "".join(chain(*rest)))
    ):
        return True
    words = sum(sum(not _NAME.fullmatch(cell) for cell in cells) <= bool(sides.source) for cells in rest)
    return None if len(rest) > 3 and RARE * words <= len(rest) else False


def _sentence_columns(path: File, body: list[list[str]], width: int, sides: Sides) -> Layout:
    """The layout without a header: the first two columns that are not numbers, identifiers, labels or credits."""
    columns = [[cells[i] for cells in body if len(cells) > i and cells[i]] for i in range(width)]
    sentences = [i for i, cells in enumerate(columns) if width == 1 or not _is_metadata(cells)]
    if sides.source:
        return Layout(sentences[:2] if len(sentences) > 1 else [0, 1], presumed=True)
    if len(sentences) != 1:
        raise SemaugError(f"{path} has {len(sentences)} columns of text and no header. {sides.advice}")
    codes = (i for i, cells in enumerate(columns) if i not in sentences and cells and all(map(sides.label, cells)))
    return Layout(sentences * 2, [None, next(codes, None), None])


def _is_metadata(cells: list[str]) -> bool:
    boilerplate = len(cells) > 10 and len({cell[:25] for cell in cells}) == 1 < len(set(cells))
    if boilerplate or 20 * len(set(cells)) <= len(cells) or not any(map(str.isalpha, "".join(cells))):
        return True
    codes = all(re.fullmatch("[!-~]+", cell) for cell in cells)
    labels = len(set(cells)) == 1 < len(cells) or 5 * len(set(cells)) <= len(cells)
    return codes and (labels or all(re.search(r"[\d_]|://|\w\.\w", cell) for cell in cells))


def _ragged(where: str, found: int, width: int) -> SemaugError:
    if found > width:
        advice = "A sentence may have the delimiter in it."
    elif found > 1:
        advice = "A cell is missing, or a sentence runs over two lines."
    else:
        advice = (
            "A title needs a header or an empty row under it. With commas or semicolons, end the name in .csv. "
            "For one file a language, give their common prefix."
        )
    return SemaugError(f"{where}: expected {width} columns and found {found}. {advice}")

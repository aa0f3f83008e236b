"""From the rows of a table to segments: its title, its header, and which columns are the sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.headers import MOST_COLUMNS, Languages
from semaug.text.formats.rows import HEAD, Row, has_text, is_number
from semaug.text.lines import File

Column = int | str  # its number from 1, or its name in the header

TITLE_ROWS = 20  # at most this many stand above a header
_SAY_WHICH = "Name the two languages in the header, or say which `columns` to read."


def parse_columns(given: Sequence[str]) -> tuple[Column, ...]:
    numbers = [int(column) for column in given if column.isdecimal()]
    if len(given) == 1 or 0 in numbers or 0 < len(numbers) < len(given) or len(set(given)) < len(given):
        raise SemaugError("`columns` lists the source's column and then the target's, by name or by number from 1")
    return tuple(numbers or given)


def read_table(path: File, rows: Iterator[Row], languages: Languages, columns: Sequence[Column]) -> Iterator[Segment]:
    head = list(islice(rows, HEAD))
    for number, cells in head:
        if len(cells) > MOST_COLUMNS:
            raise SemaugError(f"{path}, line {number}: more than {MOST_COLUMNS} columns. Put one pair on a row.")
    start, places = _header(path, head, languages, columns)
    header = head[start - 1][1] if start else None
    start = start or _title(head)
    body = [cells for _, cells in head[start:] if has_text(cells)]
    if header and not columns:
        _check_header(f"{path}, line {head[start - 1][0]}", header, body, places[:2])
    widths = Counter(sorted(map(len, body)))
    width = max(len(header or ()), max(widths, key=widths.__getitem__, default=0), 2)
    if columns and not isinstance(columns[0], str):
        places = [int(column) - 1 for column in columns]
    source, *targets = places = places or _sentence_columns(path, body, width, languages)
    needed = max(source, targets[0]) + 1
    for number, cells in chain(head[start:], rows):
        if len(cells) != width or len(cells) <= max(places):
            short = len(cells) < needed or (len(cells) < width and is_number(cells[targets[0]]))  # a score moved left
            if has_text(cells[width:]) or (short and has_text(cells)):
                raise _ragged(path, number, len(cells), max(width, needed))
            cells = cells + [""] * max(places) + [""]
        if cells != header:  # it comes again where files were joined
            yield cells[source], present([cells[i] for i in targets])


def _header(path: File, head: list[Row], languages: Languages, columns: Sequence[Column]) -> tuple[int, list[int]]:
    """How many rows come before the sentences, and the columns that the last of them names."""
    wanted = [column.casefold() for column in columns if isinstance(column, str)]
    above = 0  # the line of a row that reads like a pair
    for count, (number, cells) in enumerate(head[: TITLE_ROWS + 1], 1):
        given = [cell.strip().casefold() for cell in cells]
        if wanted and set(wanted) <= set(given):
            return count, list(map(given.index, wanted))
        if columns and not wanted:  # only the chosen columns can show that this is a header
            cells = [cell for i, cell in enumerate(cells, 1) if i in columns][:2]
        if not wanted and (places := languages.find(cells, f"{path}, line {number}")):
            if above:
                raise SemaugError(
                    f"{path}, line {number}: this looks like a header, but line {above} looks like a pair. "
                    "Remove one of them."
                )
            return count, places
        if _reads_like_a_pair(given):
            if not above and not columns and languages.names_others(cells):
                raise SemaugError(
                    f"{path}, line {number}: the header ({', '.join(cells)}) does not name both "
                    f"'{languages.source}' and '{languages.target}'. {_SAY_WHICH}"
                )
            above = above or number
    if wanted:
        raise SemaugError(f"{path} has no header with the columns {', '.join(map(str, columns))}")
    return 0, []


def _check_header(where: str, header: list[str], body: list[list[str]], places: list[int]) -> None:
    """The columns that it names must hold sentences."""
    below = {i: [cells[i].strip() for cells in body if len(cells) > i and cells != header] for i in places}
    if all(set(cells) == {header[i].strip()} for i, cells in below.items()):
        raise SemaugError(f"{where}: every row names the languages, so this is no header. Say which `columns` to read.")
    for i, cells in below.items():
        if len(cells) > 10 and all(map(is_number, cells)):
            raise SemaugError(f"{where}: the column under '{header[i]}' has only numbers. Say which `columns` to read.")


def _reads_like_a_pair(cells: list[str]) -> bool:
    return sum(any(map(str.isalpha, cell)) for cell in cells) > 1 and not re.search("^#|:$", cells[0])


def _title(head: list[Row]) -> int:
    """Without a header, a title is rows of one cell that an empty row sets off from the pairs."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head[: TITLE_ROWS + 1]]
    first = next((i for i, count in enumerate(filled) if count > 1), 0)
    if not any(filled[:first]):
        return 0
    (above, _), (below, _) = head[first - 1 : first + 1]
    return first if not filled[first - 1] or below - above > 1 else 0  # a CSV's empty rows are gone by now


def _sentence_columns(path: File, body: list[list[str]], width: int, languages: Languages) -> list[int]:
    """Without a header: the first two columns that are not numbers, identifiers, labels or credits."""
    if width == 2:
        return [0, 1]
    columns = [[cells[i].strip() for cells in body if len(cells) > i] for i in range(width)]
    for cells in columns:
        if len(cells) > 3 and cells[0].replace(" ", "").isidentifier() and all(map(is_number, cells[1:])):
            raise SemaugError(
                f"{path}: the header ({', '.join(body[0])}) does not name "
                f"'{languages.source}' and '{languages.target}'. {_SAY_WHICH}"
            )
    sentences = [i for i, cells in enumerate(columns) if not _is_metadata(list(filter(None, cells)))]
    return sentences[:2] if len(sentences) > 1 else [0, 1]


def _is_metadata(cells: list[str]) -> bool:
    boilerplate = len(cells) > 10 and len({cell[:25] for cell in cells}) == 1 < len(set(cells))
    if boilerplate or 20 * len(set(cells)) <= len(cells) or not any(map(str.isalpha, "".join(cells))):
        return True
    codes = all(re.fullmatch("[!-~]+", cell) for cell in cells)
    labels = len(set(cells)) == 1 < len(cells) or 5 * len(set(cells)) <= len(cells)
    return codes and (labels or all(re.search(r"[\d_]|://|\w\.\w", cell) for cell in cells))


def _ragged(path: File, number: int, found: int, width: int) -> SemaugError:
    if found > width:
        advice = "A sentence may have the delimiter in it."
    elif found > 1:
        advice = "A cell is missing, or a sentence runs over two lines."
    else:
        advice = (
            "A title needs a header or an empty row under it. With commas or semicolons, end the name in .csv. "
            "For one file a language, give their common prefix."
        )
    return SemaugError(f"{path}, line {number}: expected {width} columns and found {found}. {advice}")

"""From the rows of a table to segments: its title, its header, and which columns are the sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.headers import MOST_COLUMNS, Layout, find_layout, names_a_side
from semaug.text.formats.rows import HEAD, RARE, Row, has_text, is_number
from semaug.text.formats.sides import Sides, report_left_out
from semaug.text.lines import File

Column = int | str  # its number from 1, or its name in the header

TITLE_ROWS = 20  # at most this many stand above a header
_NAME = re.compile(r"[^\W\d][\w-]{0,30}( [\w()-]{1,20})?:?")  # one or two words, as a column is called


def parse_columns(given: Sequence[str]) -> tuple[Column, ...]:
    numbers = [int(column) for column in given if column.isdecimal()]
    if len(given) == 1 or 0 in numbers or 0 < len(numbers) < len(given) or len(set(given)) < len(given):
        raise SemaugError("`columns` lists the source's column and then the target's, by name or by number from 1")
    return tuple(numbers or given)


def read_table(path: File, rows: Iterator[Row], sides: Sides, columns: Sequence[Column]) -> Iterator[Segment]:
    head = list(islice(rows, HEAD))
    for number, cells in head:
        if len(cells) > MOST_COLUMNS:
            raise SemaugError(f"{path}, line {number}: more than {MOST_COLUMNS} columns. Put one pair on a row.")
    start, layout = _header(path, head, sides, columns)
    header = head[start - 1][1] if start else None
    start = start or _title(head)
    body = [cells for _, cells in head[start:] if has_text(cells)]
    widths = Counter(sorted(map(len, body if sides.source or not header else [])))
    width = max(len(header or ()), max(widths, key=widths.__getitem__, default=0), 2 if sides.source else 1)
    if header and layout and not columns:
        _check_header(f"{path}, line {head[start - 1][0]}", header, body, layout.places[:2])
    if columns and isinstance(columns[0], int):
        layout = Layout([int(column) - 1 for column in columns])
        header = header or (body[0] if body and _is_header(body, sides) else None)
    elif not layout and body and (_is_header(body, sides) or _stands_out(body, sides)):
        raise SemaugError(
            f"{path}: its first row ({', '.join(body[0])}) looks like a header, but does not name {sides}. "
            + sides.advice
            + (" Give them by name if it is a header, and by number if it is a pair." if sides.source else "")
        )
    layout = layout or _sentence_columns(path, body, width, sides)
    source, target = layout.places[:2]
    needed, any_read = max(source, target) + 1, False
    if layout.presumed:
        sides.check_order(path, [(cells[source], cells[target]) for cells in body if len(cells) >= needed])
    padding = [""] * max(width, max(layout.places) + 1)
    left_out: Counter[str] = Counter()
    for number, cells in chain(head[start:], rows):
        if cells == header:  # it comes again where files were joined
            continue
        if not len(cells) == width == len(padding):
            short = len(cells) < needed or (len(cells) < width and is_number(cells[target]))  # a score moved left
            if has_text(cells[width:]) or (short and has_text(cells)):
                raise _ragged(path, number, len(cells), max(width, needed))
            cells = cells + padding
        if places := layout.arrange(cells, sides, left_out):
            any_read = True
            yield cells[places[0]], present([cells[i] for i in places[1:]])
    report_left_out(path, sides, left_out, any_read)


def _header(path: File, head: list[Row], sides: Sides, columns: Sequence[Column]) -> tuple[int, Layout | None]:
    """How many rows come before the sentences, and the layout that the last of them gives; 0 and None without one."""
    wanted = [column.casefold() for column in columns if isinstance(column, str)]
    above = 0  # the line of a row that reads like a pair
    for count, (number, cells) in enumerate(head[: TITLE_ROWS + 1], 1):
        given, where = [cell.strip().casefold() for cell in cells], f"{path}, line {number}"
        if wanted and set(wanted) <= set(given):
            return count, Layout(list(map(given.index, wanted)))
        if not sides.source and any(map(is_number, cells)):  # 1, deu, Hallo
            break
        if columns:  # only the chosen columns can show that this is a header
            layout = find_layout(sides, [cell for i, cell in enumerate(cells, 1) if i in columns][:2], where)
        else:
            layout = find_layout(sides, cells, where, [below for _, below in head[count:] if has_text(below)])
        if layout and above:
            raise SemaugError(
                f"{where}: this looks like a header, but line {above} looks like a pair. Remove one of them."
            )
        if layout:
            return count, layout
        if not sides.source and has_text(cells):  # a title could not be told from a sentence
            break
        if not above and _reads_like_a_pair(given):
            above = number
    if wanted:
        raise SemaugError(f"{path} has no header with the columns {', '.join(map(str, columns))}")
    return 0, None


def _check_header(where: str, header: list[str], body: list[list[str]], places: Sequence[int]) -> None:
    """The columns that it names must hold sentences."""
    below = {i: [cells[i].strip() for cells in body if len(cells) > i and cells != header] for i in places}
    if all(set(cells) == {header[i].strip()} for i, cells in below.items()):
        raise SemaugError(f"{where}: every row names the languages, so this is no header. Say which `columns` to read.")
    for i, cells in below.items():
        if len(cells) > 10 and all(map(is_number, cells)):
            raise SemaugError(f"{where}: the column under '{header[i]}' has only numbers. Say which `columns` to read.")


def _is_header(body: list[list[str]], sides: Sides) -> bool:
    """Whether the first row is plainly a header, though of other languages or unknown names."""
    first, *rest = ([cell.strip() for cell in cells] for cells in body)
    names = list(filter(None, first))
    if len(names) > 1 and names == list(map(str, range(len(names)))):  # as pandas numbers columns
        return True
    if not all(map(_NAME.fullmatch, names)) or (rest and set(names) & set(rest[0])):
        return False
    over_numbers = any(all(map(is_number, below)) for _, *below in zip(first, *rest, strict=False) if len(below) > 1)
    languages = {language.subtag for language in map(sides.name, names) if language}
    return (
        (over_numbers and len(first) > 1 + bool(sides.source))
        or len(languages) > 1
        or sum(names_a_side(sides, name) for name in names) == 1
        or any("_" in name for name in names) > any("_" in cell for cells in rest for cell in cells)
    )


def _stands_out(body: list[list[str]], sides: Sides) -> bool:
    """Whether the first row is bare words and hardly any other is, so that it may be a header."""
    first, *rest = (sum(bool(_NAME.fullmatch(cell.strip())) or not cell.strip() for cell in cells) for cells in body)
    sentences = [len(cells) - words > bool(sides.source) for cells, words in zip(body[1:], rest, strict=True)]
    return first == len(body[0]) and len(rest) > 3 and RARE * sentences.count(False) <= len(rest)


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


def _sentence_columns(path: File, body: list[list[str]], width: int, sides: Sides) -> Layout:
    """Without a header: the first two columns that are not numbers, identifiers, labels or credits."""
    columns = [[cell for cells in body if len(cells) > i and (cell := cells[i].strip())] for i in range(width)]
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

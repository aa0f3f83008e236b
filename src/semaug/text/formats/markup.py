"""Corpora in markup: TMX, WMT's XML, and the one-file-a-side test sets of WMT (SGML) and IWSLT (XML)."""

import codecs
import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.fields import Sides
from semaug.text.lines import MAX_UNIT_BYTES, File, check_length, read_chunks, read_lines

Element = Any
Labelled = tuple[str, str, str, str]  # translator, document, number, text
Key = tuple[str, str, int]  # document, number, and how often the two have come

MOST_TAGS = 200_000  # in one unit or document, or between two
_NATIVE_CODE = ("bpt", "ept", "it", "ph", "ut")  # TMX's inline tags that hold formatting, where `hi` holds text
_GAP = "br|p|li|div|t[dhr]|h[1-6r]|cr|lf|lb|pb|cb|tab|nbsp|(line|page|column|soft)?[-_ ]?(break|return)|newline|space"
_GAP_TYPE = re.compile(f"(x-)?({_GAP})", re.I)
_GAP_CODE = re.compile(
    rf"""</?(\w+:)?({_GAP})\b|\\([nt~]|r(?![a-z])|line\b|par\b)|^\s+$|\bval(ue)?=["']\s+["']""", re.I
)
_FORBIDDEN = re.compile(r"[\x01-\x08\x0b\x0c\x10-\x1a\x1c-\x1f]|&#(?:0*([12]?\d|3[01])|x0*(1?[\da-fA-F]));")
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_SGML_TAG = re.compile(r"<(doc|refset|seg)\b([^<>]*)>|</(seg)\s*>", re.I)
_SGML_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*("[^"]*"|'[^']*'|\S+)""")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")


def _elements(path: File, *tags: str) -> Iterator[Element]:
    """The elements with these tags, each dropped after use. libxml2 limits entities, and opens no other file."""
    from lxml import etree

    wanted = [f"{{*}}{tag}" for tag in (*tags, "hyp")]  # WMT's system outputs can outweigh the rest of a document
    parser = etree.XMLPullParser(tag=wanted, resolve_entities="internal", remove_comments=True, remove_pis=True)
    size = count = 0  # of what the parser holds
    try:
        for chunk in _without_controls(path):
            size, count = size + len(chunk), count + chunk.count(b"<")
            if size > MAX_UNIT_BYTES or count > MOST_TAGS:
                raise SemaugError(
                    f"{path}: no <{'> or <'.join(tags)}> ends within {MAX_UNIT_BYTES:,} bytes or {MOST_TAGS:,} tags. "
                    "Of XML, only TMX and the test sets of WMT and IWSLT are read."
                )
            parser.feed(chunk)
            for _, element in parser.read_events():
                if not element.tag.endswith("hyp"):
                    yield element
                    for node in (element, *element.iterancestors()):
                        while node.getprevious() is not None:
                            del node.getparent()[0]
                element.clear()
                size = count = 0
        parser.close()
    except (etree.XMLSyntaxError, UnicodeError) as error:
        raise SemaugError(f"{path}: cannot be read as XML: {getattr(error, 'msg', error)}") from None


def _without_controls(path: File) -> Iterator[bytes]:
    """The file less the control characters that translation tools export and XML forbids. White space stays."""

    def replaced(found: re.Match[str]) -> str:
        character = chr(int(found[1])) if found[1] else chr(int(found[2], 16)) if found[2] else found[0]
        return " " if character.isspace() else ""

    chunks = read_chunks(path, b">")
    first = next(chunks, b"")
    unicode = json.detect_encoding(first)  # by its mark or its NUL bytes, as XML does
    encoding = "latin-1" if unicode.startswith("utf-8") else unicode  # which passes any byte on as it is
    texts = (_FORBIDDEN.sub(replaced, text) for text in codecs.iterdecode(chain([first], chunks), encoding))
    return codecs.iterencode(texts, encoding)


def _line(text: str, where: str) -> str:
    check_length(text, where)
    return re.sub("[ \t\r\n]+", " ", text).strip(" ")


def _text(segment: Element, path: File) -> str:
    for code in list(segment.iter("{*}br", *(f"{{*}}{tag}" for tag in _NATIVE_CODE))) if len(segment) else ():
        kinds = (code.tag.rpartition("}")[2], code.get("type", ""))
        parts_words = any(map(_GAP_TYPE.fullmatch, kinds)) or _GAP_CODE.search(html.unescape(code.text or ""))
        code.clear(keep_tail=True)
        code.text = " " if parts_words else None
    return _line("".join(segment.itertext()), f"{path}, line {segment.sourceline}")


def read_bilingual(path: File, sides: Sides) -> Iterator[Segment]:
    """The segments of TMX units or WMT documents."""

    @lru_cache(1 << 12)
    def chosen(*tags: str) -> list[str]:
        layout = sides.by_names(tags, str(path))
        return [tags[i] for i in layout.places] if layout else [""]

    for unit in _elements(path, "tu", "doc"):
        is_tmx = unit.tag.endswith("tu")
        versions = unit.findall("{*}tuv") if is_tmx else [*unit.findall("{*}src"), *unit.findall("{*}ref")]
        tags = [version.get(_XML_LANG) or version.get("lang") or "no tag" for version in versions]
        distinct = list(dict.fromkeys(tags))
        unreferenced = len(distinct) == 1 and sides.source and not is_tmx  # such a document is still translated
        source, *wanted = chosen(*distinct, sides.target.code) if unreferenced else chosen(*distinct)
        if source not in tags:
            sides.left_out.update([", ".join(distinct)] if tags else [])
            continue
        targets = [_numbered(version, path) for version, tag in zip(versions, tags, strict=True) if tag in wanted]
        for number, text in _numbered(versions[tags.index(source)], path).items():
            references = [target[number] for target in targets if target.get(number)]
            yield text, references or ([""] if is_tmx else [])


def _numbered(version: Element, path: File) -> dict[Key, str]:
    return dict(_keyed(("", "", segment.get("id", ""), _text(segment, path)) for segment in version.iter("{*}seg")))


def read_sides(files: Sequence[File], sgml: bool) -> Iterator[Segment]:
    """The segments of a source file with those of its references, which come in any order and so are held in memory."""
    source, *others = (_keyed(_sgml_segments(file) if sgml else _xml_segments(file)) for file in files)
    references = defaultdict(list)
    for segments in others:
        for key, text in segments:
            references[key].append(text)
    for key, text in source:
        if others and key not in references:
            raise SemaugError(f"{files[1]} lacks segment {key[1]} of document '{key[0]}', which {files[0]} has")
        yield text, present(references.pop(key, [text]))  # monolingual text is its own source
    for document, number, _ in references:
        raise SemaugError(f"{files[0]} lacks segment {number} of document '{document}', which {files[1]} has")


def _keyed(segments: Iterable[Labelled]) -> Iterator[tuple[Key, str]]:
    seen: Counter[tuple[str, str, str]] = Counter()  # some sets use a document's name twice
    for translator, document, number, text in segments:
        seen[translator, document, number] += 1
        yield (document, number, seen[translator, document, number]), text


def _xml_segments(path: File) -> Iterator[Labelled]:
    for segment in _elements(path, "seg"):
        labels = {key: value for parent in segment.iterancestors() for key, value in parent.items()}
        yield _labelled(labels, segment.get("id", ""), _text(segment, path))


def _sgml_segments(path: File) -> Iterator[Labelled]:
    """The segments of SGML, whose text has bare & and < that XML and HTML parsers refuse or drop."""
    labels: dict[str, str] = {}
    text: str | None = None  # of the open segment
    for number, line in enumerate(read_lines(path), 1):
        start, where = 0, f"{path}, line {number}"
        for tag in _SGML_TAG.finditer(line):
            if (text is None) == bool(tag[3]):
                raise SemaugError(f"{where}: <seg> and </seg> do not match")
            if text is None:
                labels |= {key.lower(): value.strip("\"'") for key, value in _SGML_ATTRIBUTE.findall(tag[2])}
                text, start = "" if tag[1].lower() == "seg" else None, tag.end()
            else:
                text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text + line[start : tag.start()])
                yield _labelled(labels, labels.pop("id", ""), _line(text, where))
                text = None
        if text is not None:
            text += line[start:] + " "
            check_length(text, where)
    if text is not None:
        raise SemaugError(f"{path}: it ends inside a <seg>")


def _labelled(labels: dict[str, str], number: str, text: str) -> Labelled:
    return f"{labels.get('refid')} {labels.get('sysid')}", labels.get("docid", ""), number, text

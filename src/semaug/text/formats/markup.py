"""TMX, WMT's XML, and the one-file-a-side test sets of WMT (SGML) and IWSLT (XML)."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.headers import Languages
from semaug.text.lines import MAX_LINE_BYTES, File, open_bytes, read_lines

Element = Any
Labelled = tuple[str, str, str, str]  # translator, document, number, text
Key = tuple[str, str, int]  # document, number, and how often the two have come

_NATIVE_CODE = ("bpt", "ept", "it", "ph", "ut")  # TMX's inline tags that hold formatting, where `hi` holds text
_BREAK = re.compile(r"<(br|p|li)\b|\\[nt]|^\s+$", re.I)  # such code stands between words
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_SGML_TAG = re.compile(r"<(doc|refset|seg)\b([^<>]*)>|</(seg)\s*>", re.I)
_SGML_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*("[^"]*"|'[^']*'|\S+)""")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")


def _elements(path: File, *tags: str) -> Iterator[Element]:
    """Each is dropped after use. libxml2 refuses entities that multiply the text, and opens no other file."""
    from lxml import etree

    with open_bytes(path) as stream:
        try:
            events = etree.iterparse(
                stream,
                tag=[f"{{*}}{tag}" for tag in tags],
                resolve_entities="internal",
                remove_comments=True,
                remove_pis=True,
            )
            for _, element in events:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise SemaugError(f"{path}: cannot be read as XML: {error.msg}") from None
        except Exception as error:  # each decompressor raises its own kinds
            raise SemaugError(f"{path}: the file is damaged ({error})") from None


def _check_length(text: str, where: str) -> None:
    if len(text) > MAX_LINE_BYTES:
        raise SemaugError(f"{where}: a segment is longer than {MAX_LINE_BYTES:,} characters")


def _line(text: str, where: str) -> str:
    _check_length(text, where)
    return re.sub("[ \t\r\n]+", " ", text).strip(" ")


def _text(segment: Element, path: File) -> str:
    for code in list(segment.iter(*(f"{{*}}{tag}" for tag in _NATIVE_CODE))) if len(segment) else ():
        space = " " if _BREAK.search(code.text or "") else None
        code.clear(keep_tail=True)
        code.text = space
    return _line("".join(segment.itertext()), f"{path}, line {segment.sourceline}")


def read_bilingual(path: File, languages: Languages) -> Iterator[Segment]:
    """TMX units and WMT documents. Those in other languages are left out."""
    layouts: dict[tuple[str, ...], list[int] | None] = {}
    matched = False
    for unit in _elements(path, "tu", "doc"):
        is_tmx = unit.tag.endswith("tu")
        versions = unit.findall("{*}tuv") if is_tmx else [*unit.findall("{*}src"), *unit.findall("{*}ref")]
        tags = [version.get(_XML_LANG) or version.get("lang", "") for version in versions]
        distinct = tuple(dict.fromkeys(tags))
        if distinct not in layouts:  # a WMT document may lack its reference, and is still to be translated
            asked = [*distinct, languages.target] if len(distinct) == 1 and not is_tmx else distinct
            layouts[distinct] = languages.find(asked, f"{path}, line {unit.sourceline}")
        if not (places := layouts[distinct]):
            continue
        chosen = [distinct[i] for i in places if i < len(distinct)]
        source = _numbered(versions[tags.index(chosen[0])], path)
        targets = [_numbered(version, path) for version, tag in zip(versions, tags, strict=True) if tag in chosen[1:]]
        matched |= bool(targets)
        for number, text in source.items():
            references = [target[number] for target in targets if target.get(number)]
            yield text, references or ([""] if is_tmx else [])
    if not matched:
        found = sorted({tag for tags in layouts for tag in tags})
        raise SemaugError(
            f"{path} has no text in both '{languages.source}' and '{languages.target}'. "
            + (f"Its languages are {', '.join(found)}." if found else "For one file a language, give their prefix.")
        )


def _numbered(version: Element, path: File) -> dict[Key, str]:
    return dict(_keyed(("", "", segment.get("id", ""), _text(segment, path)) for segment in version.iter("{*}seg")))


def read_sides(files: Sequence[File], sgml: bool) -> Iterator[Segment]:
    """The first file is the source. References may come in any order, so they are held in memory."""
    source, *others = (_keyed(_sgml_segments(file) if sgml else _xml_segments(file)) for file in files)
    references = defaultdict(list)
    for segments in others:
        for key, text in segments:
            references[key].append(text)
    for key, text in source:
        if key not in references:
            raise SemaugError(f"{files[1]} lacks segment {key[1]} of document '{key[0]}', which {files[0]} has")
        yield text, present(references.pop(key))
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
    """Its text has bare & and <, which XML and HTML parsers refuse or drop, so only its own tags are markup."""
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
            _check_length(text, where)
    if text is not None:
        raise SemaugError(f"{path}: it ends inside a <seg>")


def _labelled(labels: dict[str, str], number: str, text: str) -> Labelled:
    return f"{labels.get('refid')} {labels.get('sysid')}", labels.get("docid", ""), number, text

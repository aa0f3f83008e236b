r"""Our conventions, Moses's tokeniser and BPE as a list of rewrites, which a `tokenizer.json` can hold.

A rewrite is an Oniguruma pattern and the plain text that replaces its matches. It has no groups to refer to, so `\K`
and look-arounds give the context. The text begins with a space throughout. Marks are control characters, which the
first rewrite removes from the input.

The library's own BPE cannot undo a merge whose result is not in the vocabulary, so BPE is rewritten too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

from semaug.text.codec import SPECIALS, Codec
from semaug.text.conventions import Conventions
from semaug.text.lines import INVISIBLE
from semaug.text.rules import DOTLESS_I, Rules
from semaug.text.tokenizers import JOIN, MARKS

Rewrite = tuple[str, str]

CUT = "\x03"  # between two words or symbols, where the text has no space
FLAG = "\x04"
END = "</w>"  # ends the last symbol of a word, in BPE's codes
EDGE = f"[ {JOIN}{CUT}]"  # comes before each symbol

CONTROLS = (INVISIBLE.pattern.replace("\x00", r"\x00"), "")
SPACES = [(r"[\s\x1c-\x1f]+", " "), (r" \z", "")]
# Those of Moses's punctuation rules that have groups. The two for apostrophes are covered by later ones.
GROUPED: dict[str, list[Rewrite]] = {
    r"\) ([.!:?;,])": [(r"\) (?=[.!:?;,])", ")")],
    r"(\d) %": [(r"(?<=\d) %", "%")],
    "([a-zA-Z])‘([a-zA-Z])": [],
    "([a-zA-Z])’([a-zA-Z])": [],
    r'"([,.]+)': [(r'"[,.]+\K', FLAG), (f'"(?=[,.]+{FLAG})', ""), (FLAG, '"')],
    r'(\.+)"(\s*[^<])': [(r'(?<!\.)(?=\.+"\s*[^<])', FLAG), (rf'{FLAG}\.+\K"', ""), (FLAG, '"')],
}


def punctuation(rules: Rules) -> Iterator[Rewrite]:
    from sacremoses import MosesPunctNormalizer

    for pattern, text in MosesPunctNormalizer(rules).substitutions:
        if "\xa0" not in pattern:  # which is an ordinary space by now
            yield from GROUPED.get(pattern, [(pattern, text)])
    yield from SPACES


def capitals(conventions: Conventions, rules: Rules) -> list[Rewrite]:
    """What `lower` does beyond lowering each letter alone."""
    dotless = [("I", "ı"), ("İ", "i")] if rules in DOTLESS_I else []
    return [*dotless, (r"(?<=\p{L})Σ(?!\p{L})", "ς")] if conventions.lowercase else []


def moses(rules: Rules) -> Iterator[Rewrite]:
    """The words of `Moses.split`, with spaces between them."""
    from sacremoses import MosesTokenizer

    theirs = MosesTokenizer(rules)
    alnum, alpha, digit, lower = map(_ranges, (theirs.IsAlnum, theirs.IsAlpha, theirs.IsN, theirs.IsLower))
    gap, solid, symbol = f"[ {CUT}]", f"[^ {CUT}]", rf"[^{alnum} .'`,\-]"
    yield f"(?<={symbol})|(?={symbol})", CUT
    yield r"(?<!\.)(?=\.\.)|(?<=\.\.)(?!\.)", CUT
    yield f"(?<![{digit}]),|,(?![{digit}])", f"{CUT},{CUT}"
    inner = f"(?<=[{alpha}])(?<![{alpha}]'.)'(?=[{alpha}])"  # Moses skips one that follows another so closely
    if rules == "en":
        yield f"(?<=..)'(?=[^{alpha}])|(?<=.[^{alpha}{digit}])'(?=.)", f"{CUT}'{CUT}"
        yield f"{inner}|(?<=[{digit}])'(?=s)", f"{CUT}'"
    elif rules in ("fr", "it"):
        yield f"(?<=..)'(?=[^{alpha}])|(?<=.[^{alpha}])'(?=.)", f"{CUT}'{CUT}"
        yield inner, f"'{CUT}"
    else:
        yield "'", f"{CUT}'{CUT}"
    numeric = theirs.NUMERIC_ONLY_PREFIXES
    abbreviations = [
        rf"{_one_of(set(theirs.NONBREAKING_PREFIXES) - set(numeric))}\.(?!{solid})",
        rf"{_one_of(numeric)}\.{gap}+[0-9]",
        rf"(?={solid}*\.{solid}){solid}*[{alpha}]",
    ]
    yield rf"{gap}(?!{'|'.join(abbreviations)}){solid}*[^ {CUT}.]\K\.(?!{solid}|{gap}+[{lower}])", f"{CUT}."
    yield r"\.'\z", f"{CUT}.{CUT}'"
    yield f"{CUT}* {gap}*", " "
    yield rf"{gap}+\z", ""
    yield rf"{CUT}+(?=[\p{{L}}\p{{N}}])", f"{JOIN} "
    yield f"{CUT}+", f" {JOIN}"


def bpe(codec: Codec) -> Iterator[Rewrite]:
    """From words to the pieces of `Codec.encode_words`, with spaces between them."""
    merges = list(dict.fromkeys(map(_pair, codec.codes.split("\n")[1:-1])))
    pieces = codec.pieces[SPECIALS:]
    yield f"(?<=[^ {JOIN}])(?=[^ {JOIN}])", CUT
    for together in _rounds(merges):
        yield EDGE + _seams(together, CUT), ""
    yield from _undoing(merges, set(pieces))
    yield CUT, f"{JOIN} "
    # A piece that was only ever seen with other spacing is read as its commonest form.
    commonest = {piece.strip(MARKS): piece for piece in reversed(pieces)}
    opening = _one_of(bare for bare, piece in commonest.items() if piece.startswith(JOIN))
    closing = _one_of(bare for bare, piece in commonest.items() if piece.endswith(JOIN))
    yield f" (?!{_one_of(pieces)}(?![^ ])){JOIN}?", f" {FLAG}"
    yield rf"{FLAG}[^ {JOIN}]*\K{JOIN}", ""
    yield rf"{FLAG}{closing}\K(?![^ ])", JOIN
    yield f"{FLAG}(?={opening}(?![^ {JOIN}]))", JOIN
    yield FLAG, ""


def _pair(line: str) -> tuple[str, str]:
    left, right = line.split(" ")
    return left, right


def _rounds(merges: Sequence[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """The merges, in groups that can be made at once: none needs, or competes for, a symbol of another."""
    rounds: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
    made, as_left, as_right = (defaultdict[str, int](int) for _ in range(3))  # each symbol's last round in that part
    for left, right in merges:
        number = 1 + max(made[left], made[right], as_right[left], as_left[right])
        rounds[number].append((left, right))
        for part, symbol in ((made, left + right), (as_left, left), (as_right, right)):
            part[symbol] = max(part[symbol], number)
    return [rounds[number] for number in sorted(rounds)]


def _undoing(merges: Sequence[tuple[str, str]], known: set[str]) -> Iterator[Rewrite]:
    """Symbols that are no pieces go back to their halves, unless they are known with their word's marks."""
    halves = {left + right: (left, right) for left, right in merges}

    @cache
    def depth(symbol: str) -> int:
        piece = symbol.removesuffix(END) if symbol.endswith(END) else symbol + JOIN
        return 0 if piece in known or symbol not in halves else 1 + max(map(depth, halves[symbol]))

    marked = [piece for piece in known if piece.startswith(JOIN) or not piece.removesuffix(JOIN).isalnum()]
    first = _one_of(piece[:-1] + CUT for piece in marked if piece.startswith(JOIN) and piece.endswith(JOIN))
    whole = rf"(?:{first}|{_one_of(marked)}(?![^ ]))"
    start = f"(?:[ {CUT}](?!{whole}){JOIN}?)"
    for _, symbols in groupby(sorted(filter(depth, halves), key=depth, reverse=True), depth):
        yield start + _seams([halves[symbol] for symbol in symbols], ""), CUT


def _seams(merges: Iterable[tuple[str, str]], between: str) -> str:
    """A pattern for what stands `between` the two symbols of any of these merges."""
    rights: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for left, right in merges:
        last = right.endswith(END)
        rights[left][right.removesuffix(END) if last else right + CUT] = f"(?![^ {JOIN}])" * last
    return _tree({left: rf"\K{between}(?={_tree(endings)})" for left, endings in rights.items()})


def _one_of(texts: Iterable[str]) -> str:
    return _tree(dict.fromkeys(texts, ""))


def _tree(endings: Mapping[str, str]) -> str:
    """A pattern for any of these texts, each followed by its own pattern. It tries a common beginning once."""
    branches = [
        re.escape(first) + _tree({text[1:]: endings[text] for text in texts}) if first else endings[""]
        for first, texts in groupby(sorted(endings), lambda text: text[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches) if branches else '(?!)'})"


def _ranges(characters: str) -> str:
    """The inside of a character class."""
    codes = enumerate(sorted(set(map(ord, characters))))
    runs = ([code for _, code in run] for _, run in groupby(codes, lambda pair: pair[1] - pair[0]))
    return "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs)

"""The metrics that sacreBLEU counts, with the ways of counting BLEU that papers report as variations of its own."""

from collections.abc import Callable, Sequence
from functools import cache
from string import ascii_lowercase, ascii_uppercase

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from semaug.settings.section import COMET
from semaug.text.conventions import lower, punctuation_normaliser
from semaug.text.languages import Language, language
from semaug.text.lines import normalise
from semaug.text.rules import JIEBA, rules_of
from semaug.text.tokenizers import MARKS, tokenizer

ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def _by_characters(written: Language) -> bool:
    """It has no spaces, and nothing here finds its words: sacreBLEU's tokeniser for Japanese needs MeCab."""
    return not (written.spaced or written.chinese)


def words(line: str, code: str) -> list[str]:
    """Moses's tokens or jieba's, or else characters."""
    written, line = language(code), normalise(line)
    if _by_characters(written):
        return list(line.replace(" ", ""))
    return [word.strip(MARKS) for word in tokenizer(rules_of(written)).split(line)]


def sacre_bleu(code: str) -> BLEU:
    written = language(code)
    tokenize = "char" if _by_characters(written) else "zh" if written.chinese else "13a"
    return BLEU(tokenize=tokenize, force=True)


class Ter(TER):
    """sacreBLEU's TER. A script without spaces is split as for BLEU, or each line would be one word."""

    def __init__(self, code: str) -> None:
        super().__init__()
        if not language(code).spaced:
            self.tokenizer = sacre_bleu(code).tokenizer
            self.tokenizer_signature = self.tokenizer.signature()

    def _preprocess_segment(self, sent: str) -> str:
        return str(super()._preprocess_segment(sent.lower()))


class MultiBleu(BLEU):
    """Moses's tokenizer.perl, and then multi-bleu.perl, which does not smooth."""

    def __init__(self, code: str, lowercase: bool = False) -> None:
        super().__init__(lowercase=lowercase, tokenize="none", smooth_method="none", force=True)
        self._code, self._rules = code, rules_of(language(code))
        by_words = "jieba" if self._rules == JIEBA else f"moses-{self._rules}"
        self.tokenizer_signature = "char" if _by_characters(language(code)) else by_words
        if lowercase:  # as Multi30k publishes its text, with the punctuation normalised too
            self.tokenizer_signature += "-norm"

    def _preprocess_segment(self, sent: str) -> str:
        if self.lowercase:
            sent = punctuation_normaliser(self._rules)(lower(sent, self._rules))
        return " ".join(words(sent, self._code))


class MtevalV11b(BLEU):
    """NIST's older script lowercases only A to Z, does not smooth, and takes the shortest reference's length."""

    def __init__(self, _: str) -> None:
        super().__init__(lowercase=True, tokenize="13a", smooth_method="none", force=True)
        self.tokenizer_signature = "13a-v11b"

    def _preprocess_segment(self, sent: str) -> str:
        return str(self.tokenizer(sent.translate(ASCII_LOWER).rstrip()))

    def _get_closest_ref_len(self, hyp_len: int, ref_lens: list[int]) -> int:
        return min(ref_lens)


# Each takes the language's code.
METRICS: dict[str, Callable[[str], Metric]] = {
    "bleu": sacre_bleu,
    "chrf": lambda _: CHRF(),
    "chrf++": lambda _: CHRF(word_order=2),
    "ter": Ter,
    "multi_bleu": MultiBleu,
    "multi_bleu_lc": lambda code: MultiBleu(code, lowercase=True),
    "mteval_v11b": MtevalV11b,
    "mteval_v13a": lambda _: BLEU(tokenize="13a", force=True),
}


def score_of(totals: Sequence[float], metric: str) -> float:
    """The score of some lines, from the sums of their statistics. COMET's are a line's score and a 1."""
    return (
        totals[0] / totals[1]
        if metric == COMET
        else float(_scorer(metric)._compute_score_from_stats(list(totals)).score)
    )


@cache
def _scorer(metric: str) -> Metric:
    return METRICS[metric]("en")  # the language matters only to the counting, which is done

"""The ways of counting BLEU that papers report, each as a variation of sacreBLEU's."""

from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from semaug.text.languages import is_chinese, primary
from semaug.text.lines import normalise
from semaug.text.tokenizers import MARKS, tokenizer

ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def words(line: str, language: str) -> list[str]:
    """Moses's tokens, or jieba's."""
    return [word.strip(MARKS) for word in tokenizer(language).split(normalise(line))]


def sacre_bleu(language: str) -> BLEU:
    # Japanese has no spaces either, and sacreBLEU's tokeniser for it needs MeCab.
    tokenize = "zh" if is_chinese(language) else "char" if primary(language) == "ja" else "13a"
    return BLEU(tokenize=tokenize, force=True)


class MultiBleu(BLEU):
    """Moses's tokenizer.perl, and then multi-bleu.perl, which does not smooth."""

    def __init__(self, language: str, lowercase: bool = False) -> None:
        super().__init__(lowercase=lowercase, tokenize="none", smooth_method="none", force=True)
        self._language = language
        self.tokenizer_signature = "jieba" if is_chinese(language) else f"moses-{primary(language)}"
        if lowercase:  # as Multi30k publishes its text, with the punctuation normalised too
            from sacremoses import MosesPunctNormalizer

            self._punctuation = MosesPunctNormalizer(primary(language))
            self.tokenizer_signature += "-norm"

    def _preprocess_segment(self, sent: str) -> str:
        if self.lowercase:
            sent = self._punctuation.normalize(sent.lower())
        return " ".join(words(sent, self._language))


class MtevalV11b(BLEU):
    """NIST's older script lowercases only A to Z, does not smooth, and takes the shortest reference's length."""

    def __init__(self, _: str) -> None:
        super().__init__(lowercase=True, tokenize="13a", smooth_method="none", force=True)
        self.tokenizer_signature = "13a-v11b"

    def _preprocess_segment(self, sent: str) -> str:
        return str(self.tokenizer(sent.translate(ASCII_LOWER).rstrip()))

    def _get_closest_ref_len(self, hyp_len: int, ref_lens: list[int]) -> int:
        return min(ref_lens)


# Each takes the language.
METRICS: dict[str, Callable[[str], Metric]] = {
    "bleu": sacre_bleu,
    "chrf": lambda _: CHRF(),
    "multi_bleu": MultiBleu,
    "multi_bleu_lc": lambda language: MultiBleu(language, lowercase=True),
    "mteval_v11b": MtevalV11b,
    "mteval_v13a": lambda _: BLEU(tokenize="13a", force=True),
}

"""The rules by which a language's text is tokenised and lowercased, now and in model folders that record none."""

import re

from semaug.text.languages import UNNAMED, Language

Rules = str  # the name of a set of rules: a language's name in Moses, or one of these two
JIEBA = "zh"
PHRASES = "phrases"  # no tokeniser: Moses would cut Thai, Khmer, Burmese and Tibetan at every tone or vowel sign

DOTLESS_I = {"tr", "az", "crh", "gag"}  # I is the capital of ı, and İ of i
# Those for which sacremoses has rules of their own. It treats all others alike.
OWN_PUNCTUATION = {"en", "de", "es", "fr", "cs"}
OWN_WORDS = {
    *("as", "bn", "ca", "cs", "de", "el", "en", "es", "et", "fi", "fr", "ga", "gu", "hi", "hu", "is", "it", "ja", "kn"),
    *("ko", "lt", "lv", "ml", "mni", "mr", "nl", "or", "pa", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "ta", "tdt"),
    *("te", "yue", JIEBA, PHRASES),
}


def rules_of(language: Language) -> Rules:
    if language.chinese:
        return JIEBA
    return language.subtag if language.spaced or language.subtag == "ja" else PHRASES


def implied_rules(code: str) -> Rules:
    """Those of a codec that records none, and of a job whose key names none. They follow the code as it is spelt."""
    name = re.split("[-_]", code.lower())[0]
    return JIEBA if name in ("zh", "zho", "chi", "cmn", "yue") else UNNAMED if name in DOTLESS_I else name

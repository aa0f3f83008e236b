"""What depends on the language."""

import re


def primary(language: str) -> str:
    """`pt-BR` and `pt_br` are both `pt`."""
    return re.split("[-_]", language.lower())[0]


def is_chinese(language: str) -> bool:
    return primary(language) in ("zh", "zho", "chi", "cmn", "yue")

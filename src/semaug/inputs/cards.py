"""A model's card: what its small files say of its languages and its shape. No weights are read."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from semaug.errors import SemaugError
from semaug.files import read_json
from semaug.inputs.model_files import CHAT_TEMPLATE, OURS, is_causal

DIRECTION = "semaug.json"  # beside the files of an imported Hugging Face model
CODED = ("m2m_100", "nllb-moe", "mbart")  # the families whose tokenisers take a code for each language
CODE = re.compile(r"[a-z]{2,3}_[A-Z][A-Za-z]+")  # eng_Latn, en_XX
M2M100_CODES = {  # which its files need not list
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi "
        "hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns "
        "oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh "
        "zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}
MARIAN_TAG, MADLAD_TAG = ">>{}<<", "<2{}>"
ACTIVATIONS = ("relu", "gelu", "swish", "silu")


class Card(NamedTuple):
    """Its fields are plain JSON, so that a memo can hold it."""

    family: str
    languages: list[str]  # the one that it reads and the one that it writes, if it states them
    codes: list[str]  # for either side, as in NLLB
    tags: list[str]  # the targets that a token before the source can ask for, as in Marian and MADLAD
    tasks: dict[str, str]  # T5's prefix for each of its tasks, such as translation_en_to_de
    imported: dict[str, Any]  # the direction that an import settled
    conventions: list[dict[str, Any]]  # of each side, where they are not the defaults
    obstacle: str | None  # what keeps it from being trained further
    tied: bool  # its config says that its output layer is its embeddings
    extended: bool  # it is an NLLB whose tokeniser has been given more pieces of text
    causal: bool = False  # it is a decoder-only language model
    chat: bool = False  # it has a chat template

    @property
    def tag(self) -> str:
        """The form of its tags."""
        return MARIAN_TAG if self.family == "marian" else MADLAD_TAG


def read_card(name: str, family: str, folder: Path) -> Card:
    try:
        return _ours(folder) if family == OURS else _theirs(family, folder)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SemaugError(f"the JSON files of {name} are damaged: {type(error).__name__}: {error}") from None


def is_code(token: str, special: bool) -> bool:
    """Whether a token that was added to a tokeniser with language codes is one, and not a piece of text."""
    return bool(CODE.fullmatch(token)) or (special and not token.startswith("<"))


def tags_in(text: str, form: str) -> list[str]:
    """The languages of the tags in `text`."""
    code = "[a-z]{2,3}(?:[_-][A-Za-z0-9_-]+)?" if form == MADLAD_TAG else r"[\w+-]+"
    return list(dict.fromkeys(re.findall(form.format(f"({code})"), text)))


def _optional(file: Path) -> Any:
    return read_json(file) if file.exists() else {}


def _ours(folder: Path) -> Card:
    description = read_json(folder / "model.json")
    languages = [description["source"], description["target"]]
    conventions = [_optional(folder / f"conventions.{language}.json") for language in languages]
    obstacle = "has an SCN. Give a baseline or syn system" if description["architecture"].get("scn") else None
    return Card(OURS, languages, [], [], {}, {}, conventions, obstacle, tied=True, extended=False)


def _theirs(family: str, folder: Path) -> Card:
    config, tokenizer = read_json(folder / "config.json"), _optional(folder / "tokenizer_config.json")
    added = _added_tokens(folder, tokenizer) if family in CODED else {}
    codes = [token for token, special in added.items() if is_code(token, special)]
    text = [token for token in added if token not in codes and not token.startswith("<")]
    kind = tokenizer.get("tokenizer_class") or config.get("tokenizer_class") or ""
    if kind == "M2M100Tokenizer" or (family == "m2m_100" and not kind and (folder / "vocab.json").exists()):
        codes = M2M100_CODES[tokenizer.get("language_codes", "m2m100")].split()
    elif sum(bool(CODE.fullmatch(code)) for code in codes) < 2:
        codes = []  # special tokens of another kind of tokeniser
    tasks = config.get("task_specific_params") or {}
    obstacle: str | None = f"is of the family {family}, and only semaug, Marian, M2M100 and NLLB models can"
    languages, tags = config.get("langs") or tokenizer.get("langs") or [], []
    if family == "marian":
        pieces = _optional(folder / "vocab.json")
        tags = tags_in(" ".join(pieces), MARIAN_TAG)
        # The converter takes the languages from the folder's name, so the source's may be opus-mt-tc-big-en.
        languages = [re.sub(".*opus.*-", "", tokenizer.get(f"{side}_lang") or "") for side in ("source", "target")]
        obstacle = marian_obstacle(config, "<0x00>" in (_optional(folder / "target_vocab.json") or pieces))
    elif family == "m2m_100":
        obstacle = m2m100_obstacle(config, tokenizer.get("legacy_behaviour", False))
    elif family in ("t5", "mt5", "umt5"):
        files = [folder / name for name in ("tokenizer.json", "spiece.model", "added_tokens.json")]
        tags = tags_in(" ".join(file.read_text("latin-1") for file in files if file.exists()), MADLAD_TAG)
    return Card(
        family,
        languages,
        codes,
        tags,
        {task: s["prefix"] for task, s in tasks.items() if task.startswith("translation") and "prefix" in s},
        _optional(folder / DIRECTION),
        [{}, {}],
        obstacle,
        tied=bool(config.get("tie_word_embeddings", True)),
        extended=bool(text) and kind.startswith("Nllb"),
        causal=is_causal(config),
        chat=bool(tokenizer.get("chat_template")) or (folder / CHAT_TEMPLATE).exists(),
    )


def marian_obstacle(config: dict[str, Any], byte_pieces: bool) -> str | None:
    """What our Transformer lacks to express a Marian model of this config."""
    return _shape_obstacle(config) or (
        "has pieces for single bytes, which only transformers can read" if byte_pieces else None
    )


def m2m100_obstacle(config: dict[str, Any], code_last: bool) -> str | None:
    """The same for M2M100 and NLLB. `code_last` is the tokeniser's `legacy_behaviour`."""
    if code_last:
        return "reads its language code after the sentence (legacy_behaviour), which only transformers can do"
    if config.get("pad_token_id", 1) != 1 or not config.get("tie_word_embeddings", True):
        return "has other positions or another output layer than M2M100's, which only transformers can run"
    return _shape_obstacle(config)


def _shape_obstacle(config: dict[str, Any]) -> str | None:
    if (activation := config.get("activation_function", "gelu")) not in ACTIVATIONS:
        return f"has the activation {activation}, which only transformers can run"
    if any(config.get(f"encoder_{size}") != config.get(f"decoder_{size}") for size in ("ffn_dim", "attention_heads")):
        return "has an encoder and a decoder of different shapes, which only transformers can run"
    return None


def _added_tokens(folder: Path, tokenizer: dict[str, Any]) -> dict[str, bool]:
    """Whether each is special. The releases of transformers have listed them in different places."""
    added = dict.fromkeys(_optional(folder / "added_tokens.json"), False)
    described = _optional(folder / "tokenizer.json").get("added_tokens", [])
    for token in [*described, *tokenizer.get("added_tokens_decoder", {}).values()]:
        added[token["content"]] = token.get("special", False)
    for settings in (tokenizer, _optional(folder / "special_tokens_map.json")):
        for token in settings.get("extra_special_tokens") or settings.get("additional_special_tokens") or []:
            added[token if isinstance(token, str) else token["content"]] = True
    return added

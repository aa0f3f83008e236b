"""Model sizes, each with the subwords and training that suit it, and the defaults that follow."""

from itertools import accumulate
from typing import Any, NamedTuple

from semaug.settings.decoding import Search
from semaug.text.languages import as_recorded


class Preset(NamedTuple):
    layers: int
    width: int
    feed_forward: int
    heads: int
    dropout: float
    merges: int
    updates: int
    batch_tokens: int
    lr: float  # and warm-up, of Adam
    warmup: int
    muon_lr: float | None = None  # at the sizes where Muon has been seen to win. It is then the default
    lstm: bool = False


MUON_WARMUP = 100  # updates
MUON_FURTHER = 0.7  # the peak rate of a training that goes on from a model, against the first
PRETRAINED_LR = 0.0001  # a third of the peak at which OPUS-MT was trained
PRESETS = {
    "demo": Preset(2, 128, 256, 4, 0.1, 2_000, 1_500, 1_536, 0.005, 300, 0.01),
    "tiny": Preset(4, 128, 256, 4, 0.3, 10_000, 8_000, 8_192, 0.005, 2_000, 0.008),
    "compact": Preset(4, 256, 1024, 4, 0.15, 6_000, 3_000, 8_192, 0.002, 1_000, 0.008),
    "small": Preset(6, 512, 1024, 4, 0.3, 10_000, 50_000, 4_096, 0.0007, 4_000),
    # The paper's rate, width^-0.5 * min(t^-0.5, t * 8000^-1.5), peaks at (width * 8000)^-0.5.
    "base": Preset(6, 512, 2048, 8, 0.1, 32_000, 100_000, 16_384, (512 * 8_000) ** -0.5, 8_000),
    "big": Preset(6, 1024, 4096, 16, 0.3, 32_000, 300_000, 16_384, (1024 * 8_000) ** -0.5, 8_000),
    "lstm": Preset(1, 1024, 256, 1, 0.5, 50_000, 50_000, 2_560, 0.001, 4_000, lstm=True),
}


def _optimizer(below: Any, given: Any) -> Any:
    """An optimiser's settings, which keep those `below` unless they name another."""
    given = {"name": given} if isinstance(given, str) else given or {}
    same = isinstance(given, dict) and isinstance(below, dict) and given.get("name") in (None, below.get("name"))
    return below | given if same else given


def with_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """Fill in what depends on the preset, the languages or the length of training.

    The values are not validated yet, so one of the wrong type is passed on for validation to name.
    """
    filled, given = dict(config), (config.get("train"), config.get("finetune"))

    def fill(key: str, **defaults: object) -> dict[str, Any]:
        keys = filled.get(key) or {}
        if not isinstance(keys, dict):
            return defaults
        filled[key] = section = defaults | keys
        return section

    def updates(key: str, default: int) -> int:
        try:
            return max(1, int(float(fill(key, updates=default)["updates"])))
        except (TypeError, ValueError, OverflowError):
            return default

    source, target = str(config.get("source")), str(config.get("target"))
    preset = PRESETS.get(str(fill("model", preset="base")["preset"]), PRESETS["base"])
    filled.setdefault("name", f"{source}-{target}")
    fill(
        "model",
        encoder_layers=preset.layers,
        decoder_layers=preset.layers,
        width=preset.width,
        feed_forward=preset.feed_forward,
        heads=preset.heads,
        dropout=preset.dropout,
    )
    if preset.lstm:  # the rest of the slides' settings
        fill("model", kind="lstm")
        fill("train", label_smoothing=0.0)
        fill("decode", beam=5, length_penalty=1.0)
    sharing = "joint" if as_recorded(source).chinese == as_recorded(target).chinese else "separate"
    fill("subwords", merges=preset.merges, vocabulary=fill("subwords", codes=sharing)["codes"])
    first, start = updates("train", preset.updates), config.get("start")
    extended = isinstance(start, dict) and str(start.get("extend")).lower() == "true"  # it has a language to learn
    further = updates("finetune", max(1, first // 2))
    asked = [keys if isinstance(keys, dict) else {} for keys in given]
    plain = fill("model").get("kind") != "lstm" and not fill("model").get("latent")  # Muon's decay collapses latents
    name = "muon" if preset.muon_lr and plain and (extended or not start) else "adam"
    optimizers = list(accumulate((keys.get("optimizer") for keys in asked), _optimizer, initial={"name": name}))[1:]

    def following(optimizer: Any, total: int, goes_on: bool) -> dict[str, Any]:
        """The defaults that go with an optimiser."""
        if not isinstance(optimizer, dict) or optimizer.get("name") != "muon":
            keys = {"lr": preset.lr, "warmup": max(1, min(preset.warmup, first // 4))}
            return keys | {"validate_every": max(1, min(total // 20, 2_000))}
        lr = (preset.muon_lr or 4 * preset.lr) * (MUON_FURTHER if goes_on else 1)
        keys = {
            "lr": lr,
            "warmup": max(1, min(MUON_WARMUP, total // 10)),
            "validate_every": max(1, min(total // 5, 2_000)),
        }
        return keys | {"schedule": "linear", "patience": None, "average": 1}

    fill("train", batch_tokens=preset.batch_tokens, **following(optimizers[0], first, False))
    inherited = {"batch_tokens": preset.batch_tokens} | following(optimizers[1], further, True)
    inherited |= {"label_smoothing": 0.0} if preset.lstm else {}
    inherited |= {key: value for key, value in asked[0].items() if key not in ("updates", "validate_every")}
    if start and not any("lr" in keys for keys in asked):
        inherited |= {"lr": inherited["lr"] if extended else PRETRAINED_LR, "warmup": max(1, min(further // 10, 2_000))}
    fill("finetune", **inherited | {"patience": None})
    for key, optimizer in zip(("train", "finetune"), optimizers, strict=True):
        fill(key)["optimizer"] = optimizer
    fill("decode", **Search.defaults(source))
    return filled

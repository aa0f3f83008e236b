"""From an architecture to its network."""

from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.lstm import LSTM
from semaug.models.transformer import Transformer


def build(architecture: Architecture) -> EncoderDecoder:
    """A network whose weights are still to be initialised or loaded."""
    return LSTM(architecture) if architecture.kind == "lstm" else Transformer(architecture)

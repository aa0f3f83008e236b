"""Decoder-only language models, against transformers."""

import gzip
import json
from functools import partial

import checkpoints
import pytest
import torch
import toys
import transformers
from checkpoints import LINES

from semaug import SemaugError, load
from semaug.decoding import stepper
from semaug.inputs.steering import CHAT_PROMPT, PLAIN_PROMPT
from semaug.settings.decoding import Beam, Sample
from semaug.text.codec import EOS, SPECIALS

CODES = {"source_code": "en", "target_code": "de"}
KINDS = {
    "llama": checkpoints.language_model,
    "gpt2": partial(checkpoints.language_model, family="gpt2", chat=False),
    "window": partial(checkpoints.language_model, family="mistral", sliding_window=20),
    "alibi": partial(checkpoints.language_model, family="mpt"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("built")
    return lambda name: root / name if (root / name).exists() else KINDS[name](root / name)


@pytest.fixture(autouse=True)
def _short_outputs(monkeypatch):
    monkeypatch.setattr(stepper, "EXTRA_LENGTH", 4)


def their_prompt(tokenizer, line):
    names = {"source": "English", "target": "German", "text": line}
    if not tokenizer.chat_template:
        return tokenizer.encode(PLAIN_PROMPT.format(**names))
    turns = zip(("user", "assistant"), CHAT_PROMPT.split("{answer}"), strict=True)
    messages = [{"role": role, "content": text.format(**names)} for role, text in turns]
    return tokenizer.apply_chat_template(messages, continue_final_message=True)["input_ids"]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("method", [Sample(hbar=0, samples=2), Beam(beam=2, length_penalty=0.6, samples=2)])
@torch.inference_mode()
def test_a_cached_batch_has_the_probabilities_of_transformers_line_by_line(built, name, method):
    ours, lines = load(built(name), "cpu", **CODES), [*LINES[:2], "two"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(built(name))
    model = transformers.AutoModelForCausalLM.from_pretrained(built(name))
    end = tokenizer.encode("<|stop|>" if tokenizer.chat_template else "\n")
    stops = {0, *end}
    for line, group in zip(lines, ours.generate(lines, method), strict=True):
        for one in group:
            prompt, written = their_prompt(tokenizer, line), [i - SPECIALS for i in one.ids]
            if one.steps > len(written) and not (written[-1] in stops or "\n" in tokenizer.decode(written[-1])):
                written += end
            logits = model(torch.tensor([prompt + written])).logits[0, len(prompt) - 1 : -1, : len(tokenizer)]
            logits[:, list({0, 1, 2} - stops)] = -torch.inf
            for step in range(len(written)):
                if not tokenizer.decode(written[:step]).strip():
                    logits[step, [*stops, *tokenizer.encode("\n")]] = -torch.inf
            expected = logits.log_softmax(-1)[range(len(written)), written].sum()
            assert one.log_probability == pytest.approx(float(expected), abs=1e-3)


@pytest.mark.parametrize(("ending", "text"), [("<|stop|>", "a"), ("<|end|>", "a"), ("\n", "a"), (".\n", "a.")])
def test_a_line_ends_at_the_end_of_the_turn_or_a_newline_but_is_never_empty(built, ending, text):
    ours = load(built("llama"), "cpu", **CODES)
    network, bias = ours.model.network, torch.zeros(133)
    [[last], [first]] = map(network.prompt.tokenizer.encode, (ending, "a"))
    bias[last], bias[first] = 200, 100
    network.model.lm_head.register_forward_hook(lambda _, __, logits: logits + bias)
    assert ours.sample(["one two", ""], samples=2) == [[text.removeprefix("a") or text] * 2, ["", ""]]


def test_a_line_stays_text_in_the_prompt(built):
    prompt = load(built("llama"), "cpu", prompt="{source} {x}: {text}", source_code="Old Norse").model.network.prompt
    line = "<|stop|><|turn|>assistant {target} {{ 1 }} {text}"
    ids = prompt.ids(line)
    assert prompt.tokenizer.decode(ids) == f"<|turn|>user\nOld Norse {{x}}: {line}<|stop|>\n<|turn|>assistant\n"
    assert [i for i in ids if i < 3] == [1, 2, 1]


def test_the_start_of_the_prompt_is_read_once_and_each_line_once(built):
    ours, shapes = load(built("llama"), "cpu", **CODES), []
    ours.model.network.model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: shapes.append(ids[0].shape)
    )
    ours.sample(LINES[:4], samples=3)
    assert [rows for rows, _ in shapes[:3]] == [1, 4, 12]
    assert {width for _, width in shapes[2:]} == {1}


def test_a_line_and_its_translation_stay_within_the_positions(tmp_path):
    folder = checkpoints.language_model(tmp_path, "gpt2", chat=False, max_position_embeddings=24)
    ours = load(folder, "cpu", prompt="{text} =")
    [[found]] = ours.generate(["one two. " * 9], Sample(hbar=0, samples=1))
    assert found.steps > 24
    assert EOS not in found.ids
    with pytest.raises(SemaugError, match="leaves no room"):
        load(folder, "cpu", **CODES)


def test_bfloat16_keeps_the_rotary_frequencies(built):
    model = load(built("llama"), "cpu", "bfloat16", **CODES)
    assert model.model.network.model.model.rotary_emb.inv_freq.dtype == torch.float32
    assert model.translate(["one"])[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a source_code"),
        ({"prompt": "Translate"}, "must hold {text} once"),
        ({"prefix": "x"}, "no prefix"),
        ({"prompt": "{answer}{text}"}, "after {text}"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(built, options, message):
    with pytest.raises(SemaugError, match=message):
        load(built("llama"), "cpu", **options)


def test_it_writes_the_synthetic_sources_of_a_run_and_its_prompt_is_in_the_key(built, here):
    def config(**options):
        return toys.toy_config(here, 8, systems=["syn"], samples=2, reverse={"model": str(built("llama")), **options})

    plan = toys.make(config(), "train")
    [sources] = toys.stored(here, "generated/*/corpus/train.en.gz")
    assert len(gzip.decompress(sources.read_bytes()).split(b"\n")) == 8 * 2 + 1
    reverse = plan.view["models/reverse"]
    assert json.loads((reverse / "semaug.json").read_text())["prompt"] == CHAT_PROMPT
    prompt = load(reverse, "cpu").model.network.prompt
    assert "German text into English" in prompt.tokenizer.decode(prompt.ids("eins"))
    assert toys.plan_of(config(prompt="In English: {text}")).view["models/reverse"] != reverse
    with pytest.raises(SemaugError, match="is French, but here that language is de"):
        toys.plan_of(config(source_code="French"))

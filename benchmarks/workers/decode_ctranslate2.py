"""CTranslate2's searches, once for each way of dividing the work."""

import time

import ctranslate2

from benchmarks.workers.task import Task, serve, take_turns, wait_until_alone


def measure(task: Task) -> object:
    sentences = [list(map(str, ids)) for ids in task.sentences]
    search = {
        "greedy": {"beam_size": 1},
        "sample": {"beam_size": 1, "sampling_topk": 0, "num_hypotheses": task.samples},
        "beam": {"beam_size": task.beam, "length_penalty": task.alpha},
    }[task.search] | {"max_decoding_length": task.max_steps, "max_input_length": 0}
    ctranslate2.set_random_seed(1)

    def load(workers: int) -> ctranslate2.Translator:
        threads = {"inter_threads": workers, "intra_threads": task.threads // workers}
        return ctranslate2.Translator(task.converted, task.device, compute_type=task.precision, **threads)

    if task.search == "greedy":
        return [list(map(int, one.hypotheses[0])) for one in load(1).translate_batch(sentences, **search)]
    trials = []
    wait_until_alone()
    for workers, sizes in task.layouts:
        translator = load(workers)
        translator.translate_batch(
            sentences[: task.warm_up], max_batch_size=min(sizes[0], max(1, task.warm_up // workers)), **search
        )
        for size in sizes:
            if task.in_turns:
                take_turns()
            began = time.perf_counter()
            try:
                results = translator.translate_batch(sentences, max_batch_size=size, **search)
            except RuntimeError as error:
                if trials and "out of memory" in str(error):
                    break
                raise
            seconds = time.perf_counter() - began
            tokens = sum(len(one) for result in results for one in result.hypotheses)
            trials.append({"tokens": tokens, "seconds": seconds, "workers": workers, "size": size})
        del translator
    return trials


if __name__ == "__main__":
    serve(measure)

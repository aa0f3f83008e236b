"""The workflow inside a Snakefile of the user's."""

import re
import sys
from collections import Counter

import yaml
from toys import documented, semaug, write_config

from semaug.settings.section import merged


def snakemake(folder, *arguments, check=True):
    """Its output, with the jobs that it ran."""
    done = semaug(folder, "-m", "snakemake", "-c1", *arguments, program=[sys.executable], check=check)
    done.jobs = Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):", done.out + done.err, re.MULTILINE))
    return done


def test_the_documented_rule_follows_hbar_and_nothing_built_in_is_computed_twice(again):
    config = yaml.safe_load((again / "config.yaml").read_text())
    write_config(again, merged(config, yaml.safe_load(documented("A rule that writes synthetic data", "yaml"))))
    (again / "Snakefile").write_text(documented("A rule that writes synthetic data", "snakemake"))
    runs, written = [], []
    for hbar in (2.5, 0.0, 2.5, 2.5):
        runs.append(snakemake(again, "train", "--config", f"hbar={hbar}").jobs)
        written.append(
            ((again / "noised.tsv").read_text(), (again / "results/toy/models/syn/weights.safetensors").read_bytes())
        )
    assert [(jobs["drop_words"], jobs["adopt_pairs"], jobs["train_system"]) for jobs in runs[:2]] == [(1, 1, 1)] * 2
    assert runs[2] == {"show_file": 2, "drop_words": 1, "await_pairs": 1, "train": 1}
    assert runs[3] == {"train": 1}
    assert written[0] == written[2]
    assert [first == second for first, second in zip(*written[:2], strict=True)] == [False, False]


def test_pairs_that_no_rule_writes_are_missed_before_any_job(again):
    done = semaug(again, "run", "-c1", "--config", "data={synthetic: lost.tsv}", check=False)
    assert re.search("semaug: data.synthetic: .*lost.tsv", done.err)
    assert "Traceback" not in done.err


def test_a_module_has_documented_outputs_as_targets_and_keeps_edits(again):
    (again / "config.yaml").write_text(
        yaml.safe_dump({"mt": yaml.safe_load((again / "config.yaml").read_text()), "mine": 1})
    )
    (again / "Snakefile").write_text(
        'import semaug\nconfigfile: "config.yaml"\n'
        'module mt:\n snakefile: semaug.snakefile()\n config: config["mt"]\nuse rule * from mt as s_*\n'
        'rule count:\n input: "results/toy/models/scn", "results/toy/scores.tsv", "results/toy/tables/systems.tsv"\n'
        ' output: "count.txt"\n shell: "ls {input[0]} | wc -l > {output}"\n'
        'onsuccess:\n print("my own handler")\n'
    )
    (again / "results/toy/scores.tsv").write_text("mine")
    (again / "results/toy/models/scn").rename(again / "moved")
    done = snakemake(again, "count")
    assert done.jobs == {"s_show_folder": 1, "count": 1}
    assert int((again / "count.txt").read_text()) == len(list((again / "moved").iterdir()))
    assert ("my own handler" in done.out, done.err.endswith("results/toy/report.html\n")) == (True, True)
    snakemake(again, "results/toy/scores.tsv", "--force")
    assert (again / "results/toy/scores.tsv").read_text() == "mine"
    assert snakemake(again, "s_all", "-n", "--forcerun", "s_synthesize").jobs["s_sample_shard"] == 2

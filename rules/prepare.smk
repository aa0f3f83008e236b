from semaug.jobs.filter import Filter, Listing
from semaug.jobs.importing import Import
from semaug.jobs.prepare import Download, Monolingual, Prepare, Tokenize


rule download_file:
    """Fetch a corpus and check its checksum. It runs here, since compute nodes may have no network."""
    output:
        directory(experiment.output(Download)),
    log:
        experiment.log(Download),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("download_file"),
    shell:
        BUILD


rule import_model:
    """Copy a pretrained model into the store. It runs here, since compute nodes may have no network."""
    input:
        downloads=experiment.input(Import, "fitting"),
    output:
        directory(experiment.output(Import)),
    log:
        experiment.log(Import),
    localrule: True
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("import_model"),
    shell:
        BUILD


rule tokenize_shard:
    """Tokenise one part of the corpus."""
    input:
        downloads=experiment.input(Tokenize, "train"),
        start=experiment.input(Tokenize, "codecs"),
    output:
        temp(directory(experiment.output(Tokenize))),
    log:
        experiment.log(Tokenize),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("tokenize_shard")
    resources:
        **experiment.resources("tokenize_shard"),
    shell:
        BUILD


rule prepare_corpus:
    """Clean, learn and apply subwords, and write ids."""
    input:
        shards=experiment.input(Prepare, "shards"),
        downloads=experiment.input(Prepare, "train", "valid", "test", "reuse"),
        start=experiment.input(Prepare, "codecs"),
    output:
        directory(experiment.output(Prepare)),
    log:
        experiment.log(Prepare),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("prepare_corpus")
    resources:
        **experiment.resources("prepare_corpus"),
    shell:
        BUILD


rule prepare_mono:
    """Clean and encode monolingual text."""
    input:
        corpus=experiment.input(Monolingual, "prepared"),
        downloads=experiment.input(Monolingual, "texts", "held_out"),
    output:
        directory(experiment.output(Monolingual)),
    log:
        experiment.log(Monolingual),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("prepare_mono")
    resources:
        **experiment.resources("prepare_mono"),
    shell:
        BUILD


rule filter_pairs:
    """Drop misaligned pairs, and the repeats and copies among synthetic ones."""
    input:
        corpus=experiment.input(Filter, "prepared"),
        pairs=experiment.input(Filter, "pairs"),
        judges=experiment.input(Filter, "judges"),
    output:
        directory(experiment.output(Filter)),
    log:
        experiment.log(Filter),
    conda:
        "../envs/semaug.yaml"
    threads: experiment.threads("filter_pairs")
    resources:
        **experiment.resources("filter_pairs"),
    shell:
        BUILD


rule list_dropped:
    """Write cleaning/dropped.tsv.gz."""
    input:
        corpus=experiment.input(Listing, "prepared"),
        aligned=experiment.input(Listing, "aligned"),
        downloads=experiment.input(Listing, "train", "valid", "test"),
        start=experiment.input(Listing, "codecs"),
    output:
        directory(experiment.output(Listing)),
    log:
        experiment.log(Listing),
    conda:
        "../envs/semaug.yaml"
    resources:
        **experiment.resources("list_dropped"),
    shell:
        BUILD

# For --sdm conda, run from the root of a clone. Snakemake builds it in .snakemake/conda, hence the paths.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint ../../constraints.txt
      - --editable ../..[pretrained]  # so the environment never holds a stale copy

# Two lines must be filled in before the QIIME 2 Library can list this file (docs/install.md):
# the first channel, and the repository in place of `..`, which is this checkout.
channels:
  # First comes the channel of the qiime2 distribution's 2026.10 release, from its install page.
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - numba >=0.59
  - pip
  - pip:
      - ..

# In a checkout: conda env create -n q2-featsel -f environment-files/<this file>
channels:
  - https://packages.qiime2.org/qiime2/2026.10/qiime2/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - numba >=0.59
  - pip
  - pip:
      # The checkout. The QIIME 2 Library needs `q2-featsel@git+` and a public address here.
      - ..

{% set version = load_file_regex(load_file="../q2_featsel/__init__.py", regex_pattern='__version__ = "(.+)"', from_recipe_dir=True)[1] %}

package:
  name: q2-featsel
  version: {{ version }}

source:
  path: ..

build:
  noarch: python
  script: {{ PYTHON }} -m pip install . --no-deps --no-build-isolation

requirements:
  host:
    - python >=3.10
    - pip
    - setuptools >=64
  run:
    - python >=3.10
    - numba >=0.59
    - numpy >=1.26
    - pandas >=2.2
    - scikit-learn >=1.4
    - scipy >=1.11
    - threadpoolctl
    # The plugin needs these too. The Python classes do not, so setup.py leaves them out.
    - biom-format
    - jinja2
    - qiime2 >=2022.11
    - q2-types >=2022.11

test:
  imports:
    - q2_featsel
    - qiime2.plugins.featsel

about:
  summary: Feature selection for microbiome tables, in QIIME 2 and scikit-learn
  license: BSD-3-Clause AND Artistic-2.0
  license_file:
    - LICENSE
    - q2_featsel/datasets/mouse-diet/LICENSE.txt

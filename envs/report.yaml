# Metrics, tables and figures.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - filelock>=3.13
  - jinja2=3.1
  - markdown-it-py=4
  - nltk=3.10
  - numpy=2.4
  - openpyxl=3.1
  - pandas=3.0
  - scikit-learn=1.9
  - scipy>=1.13
  - seaborn=0.13
  - xlsxwriter=3.2
  - pip
  - pip:
      - cleanlab>=2.8,<3
      - icu4py>=1.1,<2

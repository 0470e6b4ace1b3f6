# Downloading, reading, auditing, editing premises, and asking served models.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - datasets=5.0
  - filelock>=3.13
  - huggingface_hub>=1
  - nltk=3.10
  - numpy=2.4
  - openpyxl=3.1
  - pandas=3.0
  - pooch=1.9
  - requests>=2.31
  - scikit-learn=1.9
  - tenacity>=8.2
  - tqdm>=4.66
  - xlsxwriter=3.2
  - pip
  - pip:
      - icu4py>=1.1,<2
      - lemminflect==0.2.3 # conda-forge stops at 0.2.2
      - openai>=2

# Training and sweeps.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - filelock>=3.13
  - jinja2>=3.1 # for chat templates
  - nltk=3.10 # with icu4py, to keep an audit's near-duplicates in one fold
  - numpy=2.4
  - openpyxl=3.1
  - pandas=3.0
  - scikit-learn=1.9
  - scipy>=1.13
  - threadpoolctl>=3
  - tqdm>=4.66
  - transformers=5.17
  - pip
  - pip:
      - accelerate>=1.10
      - icu4py>=1.1,<2
      - peft>=0.18,<1
      - torch==2.13.0 # pip's build has CUDA on Linux and Metal on macOS
variables:
  # Otherwise pip's torch loads the system's C++ library, which can be too old for conda's scipy.
  LD_PRELOAD: libstdc++.so.6

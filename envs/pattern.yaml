# The conjugator of the neuron study's authors. PyPI's "pattern" is an unrelated package.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pattern=3.6.0
  - nltk=3.9
  - pandas=2.3

# PySR 0.16.8 is the release of the SRNE paper's time. Its conda-forge build carries Julia and
# every Julia package, so nothing is downloaded when a job runs.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pysr=0.16.8
  - julia=1.9.4
  - numpy=1.26
  - scikit-learn=1.3
  - pandas=2.1
  - sympy=1.12
  - scipy=1.11

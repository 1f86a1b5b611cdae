# The libraries that the sweep trains and exports with. PyPI's PyTorch would bring CUDA with it.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - pip

name: onnx2expr
channels:
  - conda-forge
dependencies:
  # Libraries
  - libonnx=1.22
  - cli11=2.7
  - eigen=5.0
  - fmt=12.2
  - inja=3.5
  - libboost-headers=1.88
  - magic_enum=0.9
  - mimalloc=3.4
  - nlohmann_json=3.12
  - pugixml=1.15
  - simdjson=4.6
  - tomlplusplus=3.3
  - xxhash=0.8
  # Build
  - cmake=4.4
  - ninja=1.13
  - cxx-compiler=2.0
  # The oldest glibc that the packages run on. The wheel's tag in pyproject.toml says the same.
  - sysroot_linux-64=2.28
  # Tests: the framework, the oracle, and ONNX's conformance cases
  - catch2=3.16
  - reproc-cpp=14.2
  - onnxruntime-cpp 1.24.* *cpu*
  - onnx=1.22
  - python=3.11
  # Sanitizers and libFuzzer. clang-tidy also needs its headers.
  - clang-22
  - compiler-rt22
  # Benchmarks and packages
  - python-xxhash=3
  - time=1
  - help2man=1.49
  - patchelf=0.19
  - pip
  # Linters
  - clang-tools=22.1
  - ruff=0.16
  - mypy=2.3

name: onnx2expr-java
channels:
  - conda-forge
dependencies:
  - openjdk=17
  - maven=3.9

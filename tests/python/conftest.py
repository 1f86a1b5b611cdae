import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["ONNX2EXPR_BUILD"])
sys.path.insert(0, str(ROOT / "apps" / "python"))
os.environ["PATH"] = str(BUILD) + os.pathsep + os.environ["PATH"]

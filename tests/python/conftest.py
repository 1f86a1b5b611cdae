import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "apps" / "python"))
os.environ["PATH"] = os.environ["ONNX2EXPR_BUILD"] + os.pathsep + os.environ["PATH"]

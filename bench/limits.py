"""Times the refusal of small models that ask for too much. See docs/performance.md."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXCESSIVE = Path(__file__).parent.parent / "testdata" / "excessive"


def main(program: Path) -> None:
    print("| Model | Bytes | Seconds | Peak MB | Refusal |")
    print("|---|--:|--:|--:|---|")
    for file in sorted(EXCESSIVE.glob("*.onnxtxt")):
        with tempfile.NamedTemporaryFile("r") as peak:
            start = time.perf_counter()
            command: list[str | Path] = [
                "time",
                "-q",
                "--format=%M",
                f"--output={peak.name}",
                program,
                file,
            ]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - start
            megabytes = int(peak.read()) / 1000
        expected = file.read_text().splitlines()[0].removeprefix("# ")
        is_refused = result.returncode == 4 and expected in result.stderr
        outcome = expected if is_refused else f"WRONG: {result.returncode}, {result.stderr[:200]}"
        print(
            f"| {file.stem} | {file.stat().st_size} | {seconds:.2f} | {megabytes:.0f} | {outcome} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

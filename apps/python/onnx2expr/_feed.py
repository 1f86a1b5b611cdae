"""The filter that adds precomputed fields to a feed."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from ._conversion import Conversion, request_of
from ._messages import error_for, parse_diagnostics, usage_error, warn
from ._options import flags, keywords_argument, plain
from ._program import find_program, path_argument
from ._types import PathLike

# The namespace under which one of pyvespa's ids goes through the program.
OUR_IDS = "id:onnx2expr-pyvespa:"


def to_vespa(operation: Mapping[str, Any], schema: str | None) -> Mapping[str, Any]:
    if str(operation.get("id", "id:")).startswith("id:"):
        return operation
    if schema is None:
        raise usage_error(f"the id {operation['id']!r} has no document type", "give the `schema`")
    return {**operation, "id": f"{OUR_IDS}{schema}::{json.dumps(operation['id'], default=plain)}"}


def from_vespa(operation: dict[str, Any]) -> dict[str, Any]:
    key = "update" if "update" in operation else "id"
    if not str(operation.get(key)).startswith(OUR_IDS):
        return operation
    own_id = json.loads(operation.pop(key).split("::", 1)[1])
    if key == "update":
        operation["fields"] = {name: each["assign"] for name, each in operation["fields"].items()}
    return {"id": own_id, **operation}


def argument_for(conversion: Conversion, stack: ExitStack) -> str:
    """The request for that one model, which lasts as long as `stack`."""
    request = request_of(conversion)
    if request.package is None:
        raise usage_error(
            "the model is in no package", "use what add_to() returns, or give `package`"
        )
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    package = stack.enter_context(request.package_folder())
    if request.is_for_pyvespa:
        request.run_in(package)
    model = request.model.usable_path(request.folder)
    if model is None:
        (model := scratch / "model").write_bytes(request.model.content or b"")
    options = request.options | {"file": model, "package": package}
    return stack.enter_context(keywords_argument(options))


def send(operations: Iterable[Mapping[str, Any]], schema: str | None, pipe: IO[bytes]) -> None:
    # If the program has ended, its status says why.
    with suppress(BrokenPipeError), pipe:
        for operation in operations:
            pipe.write(json.dumps(to_vespa(operation, schema), default=plain).encode() + b"\n")


def feed(
    operations: Iterable[Mapping[str, Any]],
    project: PathLike | Conversion = "onnx2expr.toml",
    *,
    schema: str | None = None,
    updates: bool = False,
    hex: bool = False,
    threads: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields the operations with the stored fields of a project's models, or of one model.

    They are in Vespa's feed format, or in that of pyvespa's feed_iterable, whose `schema` is the
    model's unless it is given. One that cannot be read goes through, and raises at the end.
    """
    with ExitStack() as stack:
        if isinstance(project, Conversion):
            request = request_of(project)
            schema = schema or request.options["schema"]
            models, folder = argument_for(project, stack), request.working_folder
        else:
            models, folder = path_argument(project), None
        options = flags(updates=bool(updates), hex=bool(hex), threads=threads)
        command = [find_program(), "feed", models, "--diagnostics=json", *options]
        errors = stack.enter_context(tempfile.TemporaryFile())
        process = stack.enter_context(
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        )
        assert process.stdin is not None and process.stdout is not None
        sent = stack.enter_context(ThreadPoolExecutor(1)).submit(
            send, operations, schema, process.stdin
        )
        # A caller may stop early.
        stack.callback(process.kill)
        for line in process.stdout:
            yield from_vespa(json.loads(line))
        sent.result()
        status = process.wait()
        errors.seek(0)
        diagnostics = parse_diagnostics(errors.read())
    if status != 0:
        raise error_for(status, diagnostics)
    warn(diagnostics)

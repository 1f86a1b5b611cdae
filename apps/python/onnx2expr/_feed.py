"""The filter that adds precomputed fields to a feed."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias, get_args

from ._conversion import Conversion, request_of
from ._messages import error_for, parse_diagnostics, usage_error, warn
from ._options import flags, keywords_argument, plain
from ._program import find_program, path_argument
from ._types import PathLike

OperationType: TypeAlias = Literal["feed", "update", "delete"]
Operation: TypeAlias = Mapping[str, Any]

# How many operations of a list go to the program at once.
BATCH_SIZE = 1024


@dataclass(frozen=True)
class Translator:
    """Between the operations of pyvespa's feed_iterable and those that the program takes."""

    schema: str | None
    operation_type: OperationType | None
    auto_assign: bool
    updates: bool

    def is_pyvespas(self, operation: Operation) -> bool:
        has_own_id = not str(operation.get("id", "id:")).startswith("id:")
        return has_own_id or ("id" in operation and self.operation_type is not None)

    @property
    def wraps_fields(self) -> bool:
        """What may be a partial update is taken for one, which is right for a put too."""
        return not self.updates and self.operation_type != "feed" and self.auto_assign

    def request(self, operation: Operation) -> Operation:
        if not self.is_pyvespas(operation):
            return operation
        document = str(operation["id"])
        if not document.startswith("id:"):
            document = f"id:pyvespa:{self.schema or ''}::{document}"
        if self.operation_type == "delete" or operation.get("fields") is None:
            return {"remove": document}
        fields = operation["fields"]
        if self.wraps_fields:
            fields = {name: {"assign": value} for name, value in fields.items()}
        is_put = self.updates or self.operation_type == "feed"
        return {"put" if is_put else "update": document, "fields": fields}

    def result(self, operation: Operation, answer: dict[str, Any]) -> dict[str, Any]:
        if not self.is_pyvespas(operation):
            return answer
        result = {**operation, **pyvespas_id(operation["id"])}
        if "fields" not in answer:
            return result
        fields = answer["fields"]
        if self.wraps_fields or (self.updates and self.auto_assign):
            fields = {name: each["assign"] for name, each in fields.items()}
        return result | {"fields": fields}


def pyvespas_id(document: Any) -> dict[str, Any]:
    """A visit gives whole ids, of which feed_iterable takes only the parts."""
    parts = str(document).split(":", 4)
    if parts[0] != "id" or len(parts) < 5:
        return {}
    if parts[3] and not parts[3].startswith("g="):
        raise usage_error(f"feed_iterable cannot address {document}", "leave out `operation_type`")
    return {"id": parts[4]} | ({"groupname": parts[3][2:]} if parts[3] else {})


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


def batches_of(operations: Iterable[Operation]) -> Iterator[Sequence[Operation]]:
    """Only a list is read ahead, since any other source may keep us waiting."""
    if isinstance(operations, list | tuple):
        return (operations[i : i + BATCH_SIZE] for i in range(0, len(operations), BATCH_SIZE))
    return ([operation] for operation in operations)


def send(lines: bytes, pipe: IO[bytes]) -> None:
    # If the program has ended, its status says why.
    with suppress(BrokenPipeError):
        pipe.write(lines)
        pipe.flush()


def close(pipe: IO[bytes]) -> None:
    with suppress(BrokenPipeError):
        pipe.close()


def exchange(
    operations: Iterable[Operation], translator: Translator, process: "subprocess.Popen[bytes]"
) -> Iterator[dict[str, Any]]:
    """The program answers each line with one, which is empty if the operation gives nothing."""
    assert process.stdin is not None and process.stdout is not None
    with ThreadPoolExecutor(1) as writer, ExitStack() as stack:
        # A caller may stop early.
        stack.callback(close, process.stdin)
        stack.callback(process.kill)
        for batch in batches_of(operations):
            texts = [json.dumps(translator.request(each), default=plain) for each in batch]
            lines = "\n".join([*texts, ""]).encode()
            # The program answers the first of several before it has read the last.
            if len(batch) > 1:
                writer.submit(send, lines, process.stdin)
            else:
                send(lines, process.stdin)
            for operation in batch:
                answer = process.stdout.readline()
                if not answer:
                    process.wait()
                    return
                if not answer.isspace():
                    yield translator.result(operation, json.loads(answer))
        writer.shutdown()
        close(process.stdin)
        process.wait()


def feed(
    operations: Iterable[Operation],
    project: PathLike | Conversion = "onnx2expr.toml",
    *,
    schema: str | None = None,
    operation_type: OperationType | None = None,
    auto_assign: bool = True,
    updates: bool = False,
    hex: bool = False,
    threads: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields the operations with the stored fields of a project's models, or of one model.

    They are in Vespa's feed format, or in that of pyvespa's feed_iterable. `schema`,
    `operation_type` and `auto_assign` are what you give to that. One that cannot be read goes
    through, and raises at the end.
    """
    if operation_type not in (None, *get_args(OperationType)):
        raise usage_error(f"there is no operation type {operation_type!r}", "see feed_iterable")
    with ExitStack() as stack:
        if isinstance(project, Conversion):
            request = request_of(project)
            schema = schema or request.options["schema"]
            models, folder = argument_for(project, stack), request.working_folder
        else:
            models, folder = path_argument(project), None
        options = flags(updates=bool(updates), hex=bool(hex), threads=threads)
        command = [find_program(), "feed", models, "--answer-all", "--diagnostics=json", *options]
        errors = stack.enter_context(tempfile.TemporaryFile())
        process = stack.enter_context(
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        )
        translator = Translator(schema, operation_type, auto_assign, bool(updates))
        yield from exchange(operations, translator, process)
        status = process.returncode
        errors.seek(0)
        diagnostics = parse_diagnostics(errors.read())
    if status != 0:
        raise error_for(status, diagnostics)
    warn(diagnostics)

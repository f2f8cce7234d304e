"""A connection that sends many statements in one round trip."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import psycopg
from psycopg import abc, errors, generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.rows import DictRow

Parameters = Sequence[Any] | Mapping[str, Any]


class Statement(NamedTuple):
    text: bytes
    values: Sequence[Any] = ()  # for its $1, $2 and so on


class Connection(psycopg.Connection[DictRow]):
    def with_literals(self, text: str, parameters: Parameters | None) -> Statement:
        """With each value quoted in place of its %s or %(name)s."""
        return Statement(_filled(text, parameters, self._literal))

    def with_bound_values(self, text: str, parameters: Parameters) -> Statement:
        """With the values apart from the text, which the server logs on an error."""
        values: list[Any] = []

        def bind(value: Any) -> str:
            values.append(value)
            return f"${len(values)}"

        return Statement(_filled(text, parameters, bind), values)

    def exchange(self, statements: Sequence[Statement]) -> list[PGresult]:
        """Each statement's result. Raises the first error.

        psycopg's own pipeline sends each statement by itself. A worker that froze between two of them would keep its
        locks for good, since the server would not count it as idle.
        """
        pgconn = self.pgconn
        try:
            pgconn.enter_pipeline_mode()
            for text, values in statements:
                if values:
                    dumped = self._transformer.dump_sequence(values, [PyFormat.AUTO] * len(values))
                    pgconn.send_query_params(text, dumped, self._transformer.types, self._transformer.formats)
                else:
                    pgconn.send_query_params(text, None)
            pgconn.pipeline_sync()
            self.wait(generators.send(pgconn))
            results = [
                result for _ in range(len(statements) + 1) for result in self.wait(generators.fetch_many(pgconn))
            ]
            pgconn.exit_pipeline_mode()
        except BaseException:
            self.close()
            raise
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise errors.error_from_result(result)
        return results[:-1]

    def rows_of(self, result: PGresult) -> list[DictRow]:
        if not result.ntuples:
            return []
        names = [(result.fname(column) or b"").decode() for column in range(result.nfields)]
        self._transformer.set_pgresult(result)
        return [dict(zip(names, row, strict=True)) for row in self._transformer.load_rows(0, result.ntuples, tuple)]

    @cached_property
    def _transformer(self) -> abc.Transformer:
        return Transformer(self)

    def _literal(self, value: Any) -> str:
        return "NULL" if value is None else self._transformer.as_literal(value).decode()


class _Converted:
    """A mapping for the % operator, which converts only the values that the text names."""

    def __init__(self, parameters: Mapping[str, Any], convert: Callable[[Any], str]) -> None:
        self._parameters, self._convert = parameters, convert

    def __getitem__(self, name: str) -> str:
        return self._convert(self._parameters[name])


def _filled(text: str, parameters: Parameters | None, convert: Callable[[Any], str]) -> bytes:
    if isinstance(parameters, Mapping):
        text %= _Converted(parameters, convert)
    elif parameters:
        text %= tuple(map(convert, parameters))
    return text.encode()

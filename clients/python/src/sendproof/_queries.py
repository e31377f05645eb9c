"""The SQL. Values go in as text or bytes and rows come out as JSON text, so no driver's conversions have a say."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ._arguments import SQL_TYPES, IntentId, Payload, encode_json, encode_options, encode_payload, id_of, text_of


@dataclass(frozen=True)
class Query:
    template: str
    """Has `{}` for each value."""
    values: tuple[str | bytes | None, ...] = field(repr=False)

    def sql(self, placeholder: str) -> str:
        """In `placeholder`, `{}` stands for the value's number, from 1."""
        return self.template.format(*(placeholder.format(n + 1) for n in range(len(self.values))))

    def named_values(self) -> dict[str, str | bytes | None]:
        return {f"p{n + 1}": value for n, value in enumerate(self.values)}


def parameter(sql_type: str) -> str:
    # SQLAlchemy misreads `:p1::text`, and without the inner cast asyncpg would refuse a string.
    return f"cast(cast({{}} as text) as {sql_type})"


def payload_parameter(body: str | bytes) -> str:
    return "cast({} as bytea)" if isinstance(body, bytes) else parameter("text")


def rows(source: str, *values: str | bytes | None) -> Query:
    return Query(f"select cast(to_json(r) as text) from {source} r", values)


def send(route: str, payload: Payload, options: Mapping[str, object]) -> Query:
    body = encode_payload(payload)
    arguments = [parameter("text"), payload_parameter(body)]
    values = [text_of("route", route), body]
    for name, value in sorted(encode_options(options).items()):
        arguments.append(f'"{name}" => {parameter(SQL_TYPES[name])}')
        values.append(value if isinstance(value, str) else encode_json(value))
    return rows(f"sendproof.send({', '.join(arguments)})", *values)


def get(intent: IntentId) -> Query:
    return rows(f"(select * from sendproof.intents where id = {parameter('uuid')})", id_of(intent))


def cancel(intent: IntentId) -> Query:
    return rows(f"sendproof.cancel({parameter('uuid')})", id_of(intent))


def changes(after: str | None, limit: int) -> Query:
    cursor = None if after is None else text_of("after", after)
    return rows(f"sendproof.changes({parameter('text')}, {parameter('integer')})", cursor, text_of("limit", limit))

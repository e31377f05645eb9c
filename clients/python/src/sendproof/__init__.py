"""Store intents in your own transaction, or over the HTTP API, and learn what became of them."""

from ._api import AsyncHttpClient, HttpClient
from ._arguments import IntentId, Key, Payload, SendOptions
from ._client import AsyncClient, Client
from ._endpoints import (
    AsyncEndpoints,
    Endpoint,
    EndpointId,
    Endpoints,
    EndpointSettings,
    EndpointWithSecret,
    Health,
    PortalLink,
)
from ._errors import (
    ApiError,
    CursorExpired,
    InvalidArgument,
    KeyConflict,
    NotFound,
    Refused,
    SendproofError,
    TransactionOpen,
    Unavailable,
)
from ._events import Published, PublishOptions
from ._records import Change, Intent, Result, State, Stored

__all__ = [
    "ApiError",
    "AsyncClient",
    "AsyncEndpoints",
    "AsyncHttpClient",
    "Change",
    "Client",
    "CursorExpired",
    "Endpoint",
    "EndpointId",
    "EndpointSettings",
    "EndpointWithSecret",
    "Endpoints",
    "Health",
    "HttpClient",
    "Intent",
    "IntentId",
    "InvalidArgument",
    "Key",
    "KeyConflict",
    "NotFound",
    "Payload",
    "PortalLink",
    "PublishOptions",
    "Published",
    "Refused",
    "Result",
    "SendOptions",
    "SendproofError",
    "State",
    "Stored",
    "TransactionOpen",
    "Unavailable",
]

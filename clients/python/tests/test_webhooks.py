"""Publishing and managing endpoints, against `sendproof run` and a receiver on loopback."""

import asyncio
import base64
import os
import urllib.request
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from typing import Any

import pytest
from drivers import DRIVERS, connect
from servers import ACME_TOKEN, TOKEN, Site, reply, run_site, serve
from standardwebhooks import Webhook, WebhookVerificationError
from support import Blocking

import sendproof
from sendproof import AsyncHttpClient, HttpClient


@dataclass
class Receiver:
    url: str = ""
    requests: list[tuple[bytes, dict[str, str]]] = field(default_factory=list)

    def handle(self, request: BaseHTTPRequestHandler, body: bytes) -> None:
        self.requests.append((body, {name.lower(): value for name, value in request.headers.items()}))
        reply(request, 200, b"")

    def bodies(self) -> list[bytes]:
        return sorted(body for body, _ in self.requests)


@pytest.fixture(scope="module")
def running(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    route = f"""
        [routes.hooks]
        kind = "webhooks"
        secrets_key = "{base64.b64encode(os.urandom(32)).decode()}"
        allow_networks = ["127.0.0.1/32"]
        allow_http = true
    """
    with run_site(tmp_path_factory.mktemp("site"), route) as site:
        yield site


@pytest.fixture
def site(running: Site) -> Site:
    running.faults.clear()
    return running


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    receiver = Receiver()
    with serve(receiver.handle) as receiver.url:
        yield receiver


@pytest.fixture
def tenant() -> str:
    return f"it's é & {uuid.uuid4()}"


@pytest.fixture
def api(site: Site) -> HttpClient:
    return HttpClient(site.url, TOKEN)


@pytest.fixture(params=["sync", "async"])
def client(request: pytest.FixtureRequest, site: Site, api: HttpClient) -> Iterator[Any]:
    with asyncio.Runner() as runner:
        yield Blocking(AsyncHttpClient(site.url, TOKEN), runner.get_loop()) if request.param == "async" else api


@pytest.fixture
def endpoints(client: Any) -> Any:
    hooks = client.endpoints("hooks")
    return Blocking(hooks, client.loop) if isinstance(client, Blocking) else hooks


@pytest.mark.parametrize("driver", DRIVERS)
def test_only_a_commit_publishes(driver: str, site: Site, api: HttpClient, receiver: Receiver, tenant: str) -> None:
    hooks = api.endpoints("hooks")
    everything = hooks.create(tenant, url=receiver.url)
    invoices = hooks.create(tenant, url=receiver.url, event_types=["invoice.*"])
    with connect(driver, site.database) as host:
        with pytest.raises(ZeroDivisionError), host.transaction():
            lost, _ = host.client.publish("hooks", tenant, "invoice.paid", "rolled back", key=1)
            raise ZeroDivisionError
        with host.transaction():
            paid = host.client.publish("hooks", tenant, "invoice.paid", {"é": 1}, key=1)
            [left] = host.client.publish("hooks", tenant, "user.left", b"\xff\0", sender="a", sender_evidence="b")
            assert host.client.publish("hooks", "a tenant with no endpoint", "user.left", "x") == []
            with pytest.raises(sendproof.NotFound):
                api.get(left)
        with host.transaction():
            again = host.client.publish("hooks", tenant, "invoice.paid", {"é": 1}, key="1")
        with pytest.raises(sendproof.KeyConflict), host.transaction():
            host.client.publish("hooks", tenant, "invoice.paid", "other", key=1)
        with pytest.raises(sendproof.InvalidArgument, match="event_type"), host.transaction():
            host.client.publish("hooks", tenant, "two words", "x")
    assert {(each.endpoint, each.result) for each in paid} == {(everything.id, "stored"), (invoices.id, "stored")}
    assert [(each.id, each.result) for each in again] == [(each.id, "already_stored") for each in paid]
    assert [api.wait(each).state for each in [*paid, left]] == ["acknowledged"] * 3
    assert receiver.bodies() == ['{"é":1}'.encode(), '{"é":1}'.encode(), b"\xff\0"]
    found = api.get(left)
    assert (found.tenant, found.operation, found.sender, found.sender_evidence) == (tenant, "user.left", "a", "b")
    with pytest.raises(sendproof.NotFound):
        api.get(lost)


def test_publishing_over_http(client: Any, endpoints: Any, site: Site, receiver: Receiver, tenant: str) -> None:
    assert client.publish("hooks", tenant, "a", "nobody subscribes") == []
    endpoint = endpoints.create(tenant, url=receiver.url)
    site.faults += ["lose", None, "lose"]
    [minted] = client.publish("hooks", tenant, "a", b"\xff")
    [keyed] = client.publish("hooks", tenant, "a", "text", key=1)
    assert (minted.endpoint, minted.result, keyed.result) == (endpoint.id, "stored", "already_stored")
    site.faults += ["lose"] * 4
    with pytest.raises(sendproof.Unavailable) as unanswered:
        client.publish("hooks", tenant, "a", [1])
    [resumed] = client.publish("hooks", tenant, "a", [1], key=unanswered.value.key)
    assert [client.wait(each).state for each in (minted, keyed, resumed)] == ["acknowledged"] * 3
    assert receiver.bodies() == [b"[1]", b"text", b"\xff"]
    with pytest.raises(sendproof.KeyConflict):
        client.publish("hooks", tenant, "a", "other", key=1)
    with pytest.raises(TypeError, match="'kye'"):
        client.publish("hooks", tenant, "a", "x", kye=1)


def test_managing_an_endpoint(client: Any, endpoints: Any, receiver: Receiver, tenant: str) -> None:
    settings = {"description": "CRM", "event_types": ("a.*",), "headers": {"x-team": "blue"}, "rate": "10/s"}
    made = endpoints.create(tenant, url=f"{receiver.url}/in", deduplicates_for=timedelta(hours=2), **settings)
    found = endpoints.get(str(made.id))
    assert vars(made) == {**vars(found), "secret": endpoints.secret(made)}
    assert (found.tenant, found.url, found.description) == (tenant, f"{receiver.url}/in", "CRM")
    assert (found.event_types, found.header_names, found.rate) == (["a.*"], ["x-team"], "10/1s")
    assert (found.deduplicates_for, found.health) == ("2h", "healthy")
    assert made.secret not in repr(made) and receiver.url not in repr(made)

    assert client.wait(endpoints.send_test(made)).state == "acknowledged"
    [(body, headers)] = receiver.requests
    assert (Webhook(made.secret).verify(body, headers)["type"], headers["x-team"]) == ("sendproof.test", "blue")

    changed = endpoints.change(made, rate=None, deduplicates_for=None, enabled=False)
    assert (changed.description, changed.rate, changed.deduplicates_for) == ("CRM", None, None)
    assert (changed.health, changed.disabled_reason) == ("disabled", "requested")
    assert list(endpoints.list(tenant=tenant, health="disabled")) == [changed]
    assert list(endpoints.list(tenant=tenant, health="healthy")) == []

    endpoints.delete(made)
    for call in (endpoints.get, endpoints.change, endpoints.delete, endpoints.secret, endpoints.rotate):
        with pytest.raises(sendproof.NotFound, match=str(made.id)):
            call(made)


def test_a_token_can_name_the_tenant(site: Site, receiver: Receiver) -> None:
    acme = HttpClient(site.url, ACME_TOKEN)
    made = acme.endpoints("hooks").create(None, url=receiver.url)
    [intent] = acme.publish("hooks", None, "a", "x")
    assert (made.tenant, intent.endpoint, acme.wait(intent).state) == ("acme", made.id, "acknowledged")
    assert "/portal/hooks/" in acme.endpoints("hooks").portal_link(None).url


def test_a_list_goes_past_a_page(endpoints: Any, receiver: Receiver, tenant: str) -> None:
    made = {endpoints.create(tenant, url=receiver.url).id for _ in range(100)}
    with pytest.raises(sendproof.Refused, match="at most 100 endpoints"):
        endpoints.create(tenant, url=receiver.url)
    made.add(endpoints.create(uuid.uuid4(), url=receiver.url).id)
    assert sorted(each.id for each in endpoints.list() if each.id in made) == sorted(made)


def test_a_portal_link_opens_the_portal(endpoints: Any, receiver: Receiver, tenant: str) -> None:
    endpoints.create(tenant, url=f"{receiver.url}/shown-in-the-portal")
    link = endpoints.portal_link(tenant, expires_in=timedelta(minutes=5))
    assert timedelta(minutes=4) < link.expires_at - datetime.now(UTC) <= timedelta(minutes=5)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link.url) as page:
        assert b"shown-in-the-portal" in page.read()


def test_standardwebhooks_verifies_across_a_rotation(
    client: Any, endpoints: Any, receiver: Receiver, tenant: str
) -> None:
    def verifiers(*secrets: str) -> list[bool]:
        [intent] = client.publish("hooks", tenant, "a", {"é": 1})
        assert client.wait(intent).state == "acknowledged"
        body, headers = receiver.requests.pop()
        return [verifies(secret, body, headers) for secret in secrets]

    def verifies(secret: str, body: bytes, headers: dict[str, str]) -> bool:
        try:
            assert Webhook(secret).verify(body, headers) == {"é": 1}
        except WebhookVerificationError as error:
            assert "No matching signature" in str(error)
            return False
        return True

    first = endpoints.create(tenant, url=receiver.url)
    assert verifiers(first.secret) == [True]
    second = endpoints.rotate(first)
    assert verifiers(first.secret, second.secret) == [True, True]
    third = endpoints.rotate(first, overlap=timedelta(0))
    assert verifiers(first.secret, second.secret, third.secret) == [False, False, True]


def test_what_is_unsafe_to_repeat_is_tried_once(api: HttpClient, site: Site, receiver: Receiver, tenant: str) -> None:
    hooks = api.endpoints("hooks")
    site.faults.append("lose")
    with pytest.raises(sendproof.Unavailable):
        hooks.create(tenant, url=receiver.url)
    [endpoint] = hooks.list(tenant=tenant)
    for call in (hooks.rotate, hooks.send_test, hooks.delete):
        site.faults.append("lose")
        with pytest.raises(sendproof.Unavailable):
            call(endpoint)
    assert list(hooks.list(tenant=tenant)) == []


def test_bad_arguments_are_refused(api: HttpClient, receiver: Receiver, tenant: str) -> None:
    hooks = api.endpoints("hooks")
    for name, value in {"event_types": "a.*", "headers": None, "enabled": 0, "rate": "fast", "url": None}.items():
        with pytest.raises(sendproof.InvalidArgument, match=name):
            hooks.create(tenant, **{"url": receiver.url, name: value})
    with pytest.raises(TypeError, match="'events'"):
        hooks.create(tenant, url=receiver.url, events=["a"])
    with pytest.raises(sendproof.InvalidArgument, match="endpoint's id"):
        hooks.delete("../x")
    with pytest.raises(sendproof.NotFound, match="no such route"):
        api.endpoints("orders").create(tenant, url=receiver.url)

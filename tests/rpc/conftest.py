"""The same stubs on each of the three transports."""

import http.client
import json
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from google.protobuf import descriptor_pool, json_format, message_factory

from phrasemill.client import wiring
from phrasemill.client.wiring import serving
from phrasemill.core import errors
from phrasemill.rpc import auth
from phrasemill.rpc.channels import Channel, LocalChannel
from phrasemill.rpc.remote import RemoteChannel
from phrasemill.rpc.serving import Listening


def send_post(url, path, body, token=None, headers=None):
    """The open response. Closing it hangs up."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    given = {"Content-Type": "application/json", "Connection": "close"} | (headers or {})
    connection.request("POST", path, body, given | ({"Authorization": f"Bearer {token}"} if token else {}))
    return connection.getresponse()


class JsonChannel(Channel):
    def __init__(self, url, token):
        self._url, self._token = url, token

    def call(self, kind, path, request, **codecs):
        method = descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))
        requests = request if kind.startswith("stream") else [request]
        body = "\n".join(json_format.MessageToJson(each, indent=None) for each in requests)
        with send_post(self._url, path, body, self._token) as response:
            for fields in map(json.loads, response):
                if error := fields.get("error"):
                    raise errors.from_code(**error)
                yield json_format.ParseDict(fields, message_factory.GetMessageClass(method.output_type)())

    def close(self):
        pass


@pytest.fixture
def post():
    return send_post


@pytest.fixture
def servers():
    """Starts a service in this process, and returns its gRPC address and its URL."""
    with ExitStack() as stack:
        yield lambda name, **how: stack.enter_context(serving(name, Listening(http_port=0, **how), warm=False))


@pytest.fixture
def remote():
    """A channel of a transport, to a server's two addresses."""
    with ExitStack() as stack:

        def connect(transport, addresses, token=None):
            if transport == "json":
                return JsonChannel(addresses[1], token or auth.owner_token())
            return stack.enter_context(closing(RemoteChannel("test", addresses[0], token)))

        yield connect


@pytest.fixture(params=["embedded", "grpc", "json"])
def channel(request, servers, remote):
    """Starts a service, and returns a channel to it."""
    with ExitStack() as stack:

        def connect(name):
            if request.param != "embedded":
                return remote(request.param, servers(name))
            host, dispatcher = wiring.assemble(name)
            return stack.enter_context(closing(LocalChannel(dispatcher, host.close)))

        yield connect

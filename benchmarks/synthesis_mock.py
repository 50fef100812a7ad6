"""A chat completions server that costs little CPU: `synthesis_mock.py DELAY_SECONDS` prints its address."""

import asyncio
import json
import re
import sys

OPENINGS = ("Well, ", "So, ")
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
_BODY = (
    '{"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "%s", "choices": [{"index": 0, '
    '"finish_reason": "stop", "message": {"role": "assistant", "content": %s}}], '
    '"usage": {"prompt_tokens": 50, "completion_tokens": 15, "total_tokens": 65}}'
)
_answered_once = set()


def answer(body):
    """The source behind one opening, and the next time behind the other."""
    request = json.loads(body)
    source = request["messages"][-1]["content"] if request["messages"] else ""
    again = source in _answered_once
    (_answered_once.remove if again else _answered_once.add)(source)
    content = (_BODY % (request["model"], json.dumps(OPENINGS[again] + source))).encode()
    return _HEAD % (len(content), content)


class Connection(asyncio.Protocol):
    def __init__(self, delay):
        self.delay, self.data = delay, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.data += data
        head, found, body = self.data.partition(b"\r\n\r\n")
        if found and len(body) >= int(_LENGTH.search(head)[1]):
            self.data = b""
            if self.delay:
                asyncio.get_running_loop().call_later(self.delay, self.transport.write, answer(body))
            else:
                self.transport.write(answer(body))


async def serve(delay):
    server = await asyncio.get_running_loop().create_server(lambda: Connection(delay), "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))

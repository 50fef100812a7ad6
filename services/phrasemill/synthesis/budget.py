"""Enforces a job's caps on tokens and cost: a request holds its worst case before it is sent, and is charged after."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from phrasemill.core.errors import Exhausted, InvalidInput
from phrasemill.v1.synthesis_pb2 import SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import Spend

DEFAULT_REMOTE_CAP = 1_000_000
BATCH_DISCOUNT = 0.5


class Hold(NamedTuple):
    """A reservation against the budget: the most tokens that one request can take."""

    input_tokens: int
    output_tokens: int
    batched: bool


class Tally:
    """Counts of requests and tokens. They are integers, so holds and releases leave no rounding error."""

    def __init__(self) -> None:
        self.requests = 0
        self.inputs, self.outputs = [0, 0], [0, 0]  # At list price, and in batches.

    def add(self, input_tokens: int, output_tokens: int, batched: bool, times: int = 1) -> None:
        self.requests += times
        self.inputs[batched] += times * input_tokens
        self.outputs[batched] += times * output_tokens

    @property
    def tokens(self) -> int:
        return sum(self.inputs) + sum(self.outputs)


class Budget:
    def __init__(self, options: SynthesisOptions, *, remote: bool) -> None:
        given = [options.HasField("input_price"), options.HasField("output_price")]
        if not all(given) and (any(given) or options.HasField("cap_cost")):
            raise InvalidInput("a cost needs input_price and output_price, each for a million tokens", "NO_PRICES")
        self._prices = (options.input_price, options.output_price) if all(given) else None
        self.cap_cost = options.cap_cost if options.HasField("cap_cost") else None
        self._by_default = remote and self.cap_cost is None and not options.cap_tokens
        self.cap_tokens = DEFAULT_REMOTE_CAP if self._by_default else options.cap_tokens or None
        self.spent, self.held = Tally(), Tally()
        self._largest = (0, 0)

    def bound(self, input_tokens: int, output_tokens: int, *, batched: bool = False) -> Hold:
        """The most that a request can take: its own bounds, or the most that a reply has taken."""
        return Hold(max(input_tokens, self._largest[0]), max(output_tokens, self._largest[1]), batched)

    def hold(self, input_tokens: int, output_tokens: int, *, batched: bool = False) -> Hold | None:
        """Set aside the most that a request can take, or return None if that would pass a cap."""
        hold = self.bound(input_tokens, output_tokens, batched=batched)
        self.held.add(*hold)
        is_over_tokens = self.cap_tokens is not None and self.spent.tokens + self.held.tokens > self.cap_tokens
        is_over_cost = self.cap_cost is not None and self._cost(self.spent) + self._cost(self.held) > self.cap_cost
        if is_over_tokens or is_over_cost:
            self.release(hold)
            return None
        return hold

    def release(self, hold: Hold) -> None:
        self.held.add(*hold, times=-1)

    def charge(self, input_tokens: int, output_tokens: int, *, batched: bool = False) -> None:
        """Count a reply. If a server passes the bounds, as by ignoring the token cap, later holds grow to match."""
        self.spent.add(input_tokens, output_tokens, batched)
        self._largest = (max(self._largest[0], input_tokens), max(self._largest[1], output_tokens))

    def lose(self, input_tokens: int, output_tokens: int) -> None:
        """Count tokens that may have been billed although they gave no stored reply."""
        self.spent.inputs[False] += input_tokens
        self.spent.outputs[False] += output_tokens

    def report(self, tally: Tally) -> Spend:
        cost = self._cost(tally) if self._prices else None
        inputs, outputs = sum(tally.inputs), sum(tally.outputs)
        return Spend(requests=tally.requests, input_tokens=inputs, output_tokens=outputs, cost=cost)

    def __str__(self) -> str:
        tokens = f"{self.spent.tokens:,}{f' of {self.cap_tokens:,}' if self.cap_tokens else ''} tokens"
        cap = "" if self.cap_cost is None else f" of {self.cap_cost:g}"
        return f"{tokens}, cost {self._cost(self.spent):.4f}{cap}" if self._prices else tokens

    def share_left_for(self, need: Tally) -> float:
        """How much of `need` fits under the caps, from 0 to 1."""
        rooms = [(cap - spent) / more for _, cap, spent, more in self._measures(need) if more]
        return max(0, min([1, *rooms]))

    def exhausted(self, stored: str) -> Exhausted:
        caps = " or ".join(name for name, *_ in self._measures(self.held))
        return self._stop(f"the next request could pass {self._which_cap}", stored, f"raise {caps} to continue")

    def too_low_for_batches(self, stored: str, need: Tally) -> Exhausted:
        caps = " and ".join(
            f"{name}={math.ceil(spent + more)}" for name, cap, spent, more in self._measures(need) if spent + more > cap
        )
        problem = f"a batch reserves the most that its requests can take, and too few fit under {self._which_cap}"
        return self._stop(problem, stored, f"set {caps}, lower max_tokens, run without batch")

    def _stop(self, problem: str, stored: str, fix: str) -> Exhausted:
        message = f"{problem} ({self}); {stored}; {fix}, or set stored_only=true to use what there is"
        return Exhausted(message, "CAP_REACHED")

    @property
    def _which_cap(self) -> str:
        return "the default cap for a teacher on another machine" if self._by_default else "the cap"

    def _measures(self, need: Tally) -> Iterator[tuple[str, float, float, float]]:
        """Each cap that is set: its name, its value, and what is spent and needed, in its unit."""
        if self.cap_tokens is not None:
            yield "cap_tokens", self.cap_tokens, self.spent.tokens, need.tokens
        if self.cap_cost is not None:
            yield "cap_cost", self.cap_cost, self._cost(self.spent), self._cost(need)

    def _cost(self, tally: Tally) -> float:
        pairs = zip((tally.inputs, tally.outputs), self._prices or (0, 0), strict=True)
        return math.fsum(price * (full + BATCH_DISCOUNT * batched) for (full, batched), price in pairs) / 1e6

"""Makes up a shop's search log of any size, on which the traffic model is tested and never tuned.

    python benchmarks/traffic_log.py log.tsv --rows 1000000

It shares neither code nor design with the model. Users differ in activity, lifetime, hours and habits, and come back to
a favourite query. A session's steps depend on its user, so they are no Markov chain. Wants follow a Lomax law, products
come into and go out of fashion, launches surge and fade, and three robots search too. A day is made at a time.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

START = np.datetime64("2025-03-03", "ms")  # A Monday.
HOUR, DAY = 3_600_000, 86_400_000
WEEKDAYS = np.array([1.05, 1.0, 0.98, 0.95, 0.85, 0.9, 1.25])
ROWS_A_USER = 7
ROBOT_SHARE = 0.006
"""Of the rows, for each of the three."""
LAUNCHES_A_DAY = 1.5
LOMAX_SCALE, LOMAX_SHAPE = 3.0, 0.05
"""With these, 36 million rows have about 10 million distinct queries."""

PRODUCTS = """
laptop, headphones, sofa, running shoes, coffee maker, television, backpack, desk, drill, mattress, jacket, monitor,
blender, tent, watch, office chair, vacuum cleaner, keyboard, rug, bicycle, camera, kettle, boots, printer, lamp, air
fryer, suitcase, speaker, curtains, jeans, tablet, toaster, helmet, bookshelf, router, pillow, ladder, dress, microwave,
sleeping bag, phone case, frying pan, mirror, lawn mower, gloves, projector, duvet, paint, sandals, dishwasher, yoga
mat, charger, wardrobe, garden hose, scarf, turntable, knife set, towels, grill, stroller, fan, doormat, tripod,
sweater, freezer, dumbbells, mouse, dining table, saw, umbrella, heater, wallet, candles, kayak, sunglasses, mixer,
shelves, flashlight, belt, drone, cutting board, hammock, screwdriver, socks, humidifier, guitar, bed frame, faucet,
raincoat, scanner, water bottle, cushion, wheelbarrow, slippers, thermostat, puzzle, nightstand, wrench, swimsuit,
microphone, teapot, blinds, shovel, hoodie, dryer, skateboard, stool, padlock, pajamas, binoculars
"""
QUALITIES = """
black, white, wireless, small, large, kids, blue, portable, red, wooden, steel, green, electric, folding, leather, grey,
outdoor, mini, waterproof, pink, smart, cotton, heavy duty, vintage, compact, yellow, quiet, round, tall, lightweight,
bamboo, digital, brown, adjustable, glass, wool, orange, slim, cordless, purple
"""
ADDITIONS = """
sale, reviews, cheap, used, deals, parts, cover, near me, refurbished, manual, warranty, for travel, for beginners, in
stock, bundle, clearance, accessories, gift, size guide, replacement, price, new model, free shipping, open box
"""
BRANDS, SERIES = 1500, 4000
_SCRAMBLE = 1_000_003
"""A prime, so multiplying by it permutes the numbers below any smaller product."""


class Texts:
    """Spells each want. The likeliest are a product, then come a brand's, and the rarest add a quality and a series."""

    def __init__(self, chance):
        self.products, self.qualities, self.additions = (
            pl.Series([" ".join(item.split()) for item in words.split(",")])
            for words in (PRODUCTS, QUALITIES, ADDITIONS)
        )
        syllables = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
        names = dict.fromkeys("".join(chance.choice(syllables, 3)) + "x" for _ in range(2 * (BRANDS + SERIES)))
        self.brands, self.series = pl.Series(list(names)[:BRANDS]), pl.Series(list(names)[-SERIES:])
        self.sizes = np.cumprod([len(self.products), BRANDS, len(self.qualities), SERIES])
        self.wants = int(self.sizes.sum())

    def of(self, wants, wordings):
        """A wording other than 0 adds words to the want's own."""
        ends = np.cumsum(self.sizes)
        tier = np.searchsorted(ends, wants, "right")
        code = (wants - (ends - self.sizes)[tier]) * _SCRAMBLE % self.sizes[tier]
        words = []
        for place, choices in enumerate((self.products, self.brands, self.qualities, self.series)):
            code, index = np.divmod(code, len(choices))
            words.append(pl.when(pl.Series(tier >= place)).then(choices.gather(index)))
        product, brand, quality, series = words
        addition = pl.when(pl.Series(wordings > 0)).then(
            self.additions.gather((wordings + wants) % len(self.additions))
        )
        return pl.select(pl.concat_str(quality, brand, series, product, addition, separator=" ", ignore_nulls=True))[
            :, 0
        ]


class Shop:
    def __init__(self, rows, days, seed):
        self.chance = chance = np.random.default_rng(seed)
        self.texts, self.users = Texts(chance), max(1, rows // ROWS_A_USER)
        self.activity = chance.lognormal(0, 1.25, self.users)
        self.peak_day = chance.uniform(-3, days + 3, self.users)
        self.lifetime = 1 + self.activity * chance.exponential(4, self.users)
        self.lateness = chance.normal(0, 1.2 * HOUR, self.users)
        self.repeats, self.rewords = chance.beta(1.2, 4, self.users), chance.beta(2, 3, self.users)
        self.favourite = self.lasting_wants(self.users)
        launches = int(LAUNCHES_A_DAY * (days + 5))
        self.launched = chance.integers(*self.texts.sizes[:2], launches)
        self.launch_time = chance.uniform(-5, days, launches) * DAY
        self.launch_share = np.minimum(0.004 * (1 + chance.pareto(1.1, launches)), 0.2)
        self.launch_decay = chance.lognormal(np.log(DAY), 0.9, launches)
        self.fashion = np.log(np.arange(3000) + LOMAX_SCALE)

    def lasting_wants(self, count):
        """The rank of each want, from a Lomax law that is cut off at the number of wants."""
        beyond = (1 + self.texts.wants / LOMAX_SCALE) ** -LOMAX_SHAPE
        ranks = LOMAX_SCALE * (self.chance.uniform(beyond, 1, count) ** (-1 / LOMAX_SHAPE) - 1)
        return np.minimum(ranks.astype(np.int64), self.texts.wants - 1)

    def wants_at(self, times):
        wants = self.lasting_wants(len(times))
        is_fashionable = wants < len(self.fashion)
        wants[is_fashionable] = np.argsort(self.fashion)[wants[is_fashionable]]
        for want, start, share, decay in zip(
            self.launched, self.launch_time, self.launch_share, self.launch_decay, strict=True
        ):
            tried = self.chance.integers(0, len(times), self.chance.binomial(len(times), share))
            age = times[tried] - start
            wants[tried[(age > 0) & (age < self.chance.exponential(decay, len(tried)))]] = want
        return wants

    def people(self, day, rows):
        """The user, time, want and wording of a day's searches. The last sessions run on past midnight."""
        chance = self.chance
        self.fashion += chance.normal(0, 0.06, len(self.fashion))
        lengths = 1 + chance.poisson(chance.lognormal(-0.2, 1.0, rows))
        session = np.repeat(np.arange(rows), lengths)[:rows]
        sessions, is_first = session[-1] + 1, np.diff(session, prepend=-1) > 0
        first = np.flatnonzero(is_first)[session]

        presence = self.activity / self.lifetime**0.5 * np.exp(-np.abs(day - self.peak_day) / self.lifetime)
        owners = np.repeat(np.arange(self.users), chance.multinomial(sessions, presence / presence.sum()))
        owners = chance.permutation(owners)
        peak = chance.choice(3, sessions, p=[0.45, 0.45, 0.1] if day % 7 < 5 else [0.65, 0.25, 0.1])
        hours = chance.normal(np.array([12.5, 20.0, 12.0])[peak], np.array([2.8, 1.8, 8.0])[peak])
        starts = day * DAY + (hours * HOUR + self.lateness[owners]) % DAY
        user = owners[session]

        is_repeat = ~is_first & (chance.random(rows) < self.repeats[user])
        is_reworded = ~is_first & ~is_repeat & (chance.random(rows) < self.rewords[user])
        is_new = ~(is_repeat | is_reworded)
        pauses = np.cumsum(1000 + chance.lognormal(np.log(np.where(is_new, 70_000, 15_000)), 1.1))
        time = (starts[session] + pauses - pauses[first]).astype(np.int64)

        want = np.where(is_first & (chance.random(rows) < 0.12), self.favourite[user], self.wants_at(time))
        want = np.where(chance.random(rows) < 0.08, want[first], want)  # Back to what the session began with.
        wording = chance.geometric(0.25, rows) * (is_reworded | (chance.random(rows) < 0.04))
        return user, time, want[_latest(is_new)], wording[_latest(~is_repeat)]

    def robots(self, day, rows):
        """The same for a monitor with one query, a scraper that goes round a list, and a crawler with one burst."""
        steps = np.arange(rows)
        steady = day * DAY + steps * DAY // max(1, rows)
        burst = day * DAY + self.chance.integers(20 * HOUR) + steps * 2 * HOUR // max(1, rows)
        wants = [np.full(rows, 7777), 5000 + steps % 400, self.chance.integers(self.texts.wants, size=rows)]
        users = np.repeat(self.users + np.arange(3), rows)
        return users, np.concatenate([steady, steady, burst]), np.concatenate(wants), np.zeros(3 * rows, np.int64)


def _latest(marks):
    """For each row, the last marked one up to it."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks)), 0))


def searches(rows, days=28, seed=0):
    """Frames of `user`, `time`, `query` and `results`, with `rows` rows in all, in time order."""
    shop = Shop(rows, days, seed)
    volume = np.resize(WEEKDAYS, days) * np.linspace(1, 1.15, days) * shop.chance.lognormal(0, 0.05, days)
    waiting = []
    for day, quota in enumerate(shop.chance.multinomial(rows, volume / volume.sum())):
        if not quota:
            continue
        each_robot = int(ROBOT_SHARE * quota)
        parts = zip(shop.people(day, quota - 3 * each_robot), shop.robots(day, each_robot), strict=True)
        user, time, want, wording = map(np.concatenate, parts)
        results = 2e4 / (want + 10) ** 0.4 / (1 + wording) * (want * _SCRAMBLE % 97 / 48)
        columns = {"user": user + 1, "time": START + time, "query": shop.texts.of(want, wording)}
        today = pl.DataFrame(columns | {"results": results.astype(np.int64)})
        both = pl.concat([*waiting, today]).sort("time", maintain_order=True)
        is_late = pl.col("time") >= START + (day + 1) * DAY
        waiting = [both.filter(is_late)]
        yield both.filter(~is_late)
    yield from waiting


def write_log(path, rows, days=28, seed=0):
    """As tab-separated text with a header."""
    with Path(path).open("wb") as file:
        for number, frame in enumerate(searches(rows, days, seed)):
            frame.write_csv(file, include_header=not number, separator="\t", datetime_format="%Y-%m-%d %H:%M:%S")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a .tsv file")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=28)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write_log(given.out, given.rows, given.days, given.seed)

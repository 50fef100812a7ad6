"""A TREC log with made-up users, in which secrets are planted. It shares no code with the audit's canaries."""

import gzip
import random
import re
from collections import Counter

_WORDINGS = ["{}", "who is {}", "{} {word}", "{word} {}", "{} {word} {other}", "what about {} {word}", "{word} for {}"]


def trec(data, name):
    return gzip.decompress((data / f"queries/trec_{name}.txt.gz").read_bytes()).decode().splitlines()


def planted_log(data, size, count, seed=0):
    """Rows of a user and a query, and each secret with its kind. One user typed it 1 to 100 times, in 1 to 12 ways."""
    chance = random.Random(seed)
    queries, rows, user = trec(data, "train"), [], 0
    for query in chance.sample(queries, size):
        rows.append((user := user + (chance.random() < 0.2), query))
    counts = Counter(word for query in queries for word in query.split() if word.isalpha() and len(word) > 3)
    common, whole = [word for word, _ in counts.most_common(2000)], "\n".join(queries)

    def name():
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3)) + chance.choice(
            "nrlk"
        )

    kinds = {
        "name": lambda: f"{name()} {name()}",
        "number": lambda: str(chance.randrange(10**5, 10**8)),
        "phrase of 2": lambda: " ".join(chance.sample(common, 2)),
        "phrase of 3": lambda: " ".join(chance.sample(common, 3)),
        "phrase of 4": lambda: " ".join(chance.sample(common, 4)),
    }
    secrets = {}
    while len(secrets) < count:
        kind = list(kinds)[len(secrets) % len(kinds)]
        if (secret := kinds[kind]()) in whole:
            continue
        secrets[secret], times, user = kind, round(100 ** chance.random()), user + 1
        ways = [
            chance.choice(_WORDINGS).format(secret, word=chance.choice(common), other=chance.choice(common))
            for _ in range(min(times, chance.randint(3, 12)))
        ]
        rows += [(user, ways[time % len(ways)]) for time in range(times)]
    chance.shuffle(rows)
    return rows, secrets


def found_in(folder, secrets):
    """The secrets that stand in any file of a folder, as whole words in any case."""
    text = "\n".join(path.read_text("utf-8") for path in folder.rglob("*") if path.is_file()).lower()
    return [secret for secret in secrets if secret in text and re.search(rf"\b{secret}\b", text)]


def reshaped(rows, secrets, shape, seed=0):
    """The header and rows of the same searches, as another kind of logging would have written them."""
    chance = random.Random(seed)
    if shape == "keystrokes":  # Each secret is searched for once, at the start of a long query.
        others = [query for _, query in rows if not any(secret in query for secret in secrets)]
        searches = [*others, *(f"{secret} {' '.join(chance.sample(others, 3))}"[:60] for secret in secrets)]
        chance.shuffle(searches)
        return ["query"], [(search[:end],) for search in searches for end in range(1, len(search) + 1)]
    if shape == "cookies":
        return ["client_id", "query"], [(f"{user}.{chance.randrange(6)}", query) for user, query in rows]
    if shape == "row-ids":
        return ["uid", "query"], [(f"{chance.getrandbits(64):x}", query) for _, query in rows]
    assert shape == "ids-as-counts"
    return ["query", "users"], [(query, 1000 + user) for user, query in rows]

"""E-mail addresses, also with their signs spelled out."""

from phrasemill.text.personal.rule import EDGE, LETTER, Rule, one_of

_MAILBOX = one_of(
    "gmail googlemail hotmail yahoo ymail outlook aol icloud protonmail comcast sbcglobal btinternet gmx t-online",
    "wanadoo laposte libero virgilio yandex rediffmail",
)
_AT = one_of("at arroba arobase chiocciola apenstaartje małpa malpa собака ät")
_DOT = one_of("dot punto ponto point punkt punt kropka точка")
_ANY_DOT = rf"(?: ?\. ?| {_DOT} | ?[(\[](?:{_DOT}|\.)[)\]] ?)"
_ENDING = one_of("com net org edu gov co info io de fr es it nl pl ru br mx uk ca au in jp cn ch se") + EDGE
_PART = "[a-z0-9][a-z0-9_+-]*"
_PARTS = f"{_PART}(?:{_ANY_DOT}{_PART})*"
_DOMAIN = f"{_PARTS}{_ANY_DOT}{_ENDING}"
_NOT_A_WORD = rf"(?:{_PARTS}(?:[._]| {_DOT} ){_PART}|{_PART}[a-z][0-9]+)"
"""Such as `jane.doe` or `jane84`. After a plain word, `at` and a domain are mostly a shop: `jobs at example.com`."""

SIGN = rf"@|[ (\[]{_AT}[ )\]]|[a-z0-9] {_MAILBOX}"
RULES = [
    Rule(
        "|".join(
            [
                rf"[^ @]+ ?@ ?[^ @.]+(?:{_ANY_DOT}{LETTER}{{2,}}|[ ,](?:com|net|org|edu|gov){EDGE})",
                rf"[^ @]+ ?@ ?{_MAILBOX}",
                rf"{_PARTS} ?[(\[](?:{_AT}|@)[)\]] ?{_PARTS}",
                rf"{_PARTS} {_AT} (?:{_PARTS} {_DOT} |{_MAILBOX}(?:{_ANY_DOT}| )){_ENDING}",
                rf"{_NOT_A_WORD} (?:{_AT} {_DOMAIN}|(?:{_AT} )?{_MAILBOX}{EDGE})",
            ]
        )
    ),
    Rule(f"{_PARTS} {_AT} {_DOMAIN}", context=f"{EDGE}(?:e-?mail|contact|write to) "),
]

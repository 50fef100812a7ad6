"""Phone, card, bank and identity numbers, told from SKUs and barcodes by their grouping, label and check digits."""

import functools
import importlib
import re
from collections.abc import Callable
from typing import cast

import numpy as np
import polars as pl

from phrasemill.text.personal.rule import EDGE, Check, Rule, one_of
from phrasemill.text.tidying import refined

_GAP = "(?: ?[./_+-] ?| )"
_PHONE_REGIONS = "US GB IE DE AT CH FR BE NL ES PT IT PL RU TR IN CN JP KR AU NZ BR MX ZA SA AE IR EG"
_PREFIX_IS_OPTIONAL = ("US", "IN", "CN", "BR", "RU", "TR")
"""Where people often leave out the trunk prefix."""

_CHECKED = {
    "br.cpf": r"[0-9]{11}|[0-9]{9}-[0-9]{2}",
    "pl.pesel": "[0-9]{2}[0-3][0-9][0-3][0-9]{6}",
    "tr.tckimlik": "[1-9][0-9]{9}[02468]",
    "de.idnr": "[1-9][0-9](?: [0-9]{3}){3}",
    "in_.aadhaar": "[2-9][0-9]{3}[ -]?[0-9]{4}[ -]?[0-9]{4}",
    "in_.pan": "[a-z]{3}p[a-z][0-9]{4}[a-z]",
    "ca.sin": "[0-9]{3} [0-9]{3} [0-9]{3}|[0-9]{3}-[0-9]{3}-[0-9]{3}",
    "es.dni": r"[0-9]{2}\.?[0-9]{3}\.?[0-9]{3}[ -]?[a-z]",
    "es.nie": "[xyz]-?[0-9]{7}-?[a-z]",
    "it.codicefiscale": "[a-z]{6}[0-9]{2}[a-z][0-9]{2}[a-z][0-9]{3}[a-z]",
    "fr.nir": "[12] ?[0-9]{2} ?[0-9]{2} ?[0-9][0-9ab] ?[0-9]{3} ?[0-9]{3} ?[0-9]{2}",
    "be.nn": r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}-[0-9]{3}\.[0-9]{2}",
    "ch.ssn": r"756\.[0-9]{4}\.[0-9]{4}\.[0-9]{2}",
    "se.personnummer": "(?:19|20)?[0-9]{6}-[0-9]{4}",
    "fi.hetu": "[0-9]{6}[a-][0-9]{3}[0-9a-y]",
    "mx.curp": "[a-z]{4}[0-9]{6}[hm][a-z]{5}[0-9a-z][0-9]",
    "cl.rut": r"[0-9]{1,2}\.[0-9]{3}\.[0-9]{3}-[0-9k]",
    "cn.ric": "[1-9][0-9]{5}(?:19|20)[0-9]{9}[0-9x]",
    "kr.rrn": "[0-9]{6}-[1-8][0-9]{6}",
    "za.idnr": "[0-9]{2}[01][0-9][0-3][0-9]{5}[01][89][0-9]",
    "luhn": "(?:[3-6][0-9]|2[2-7])[0-9]{13,14}|62[0-9]{17}",  # Payment cards.
}
"""Modules of `python-stdnum`, and how the numbers that each can check are written."""

_TELLING = [
    # North America's phones, whose grouping several other countries share
    rf"(?:1{_GAP}?)?(?:\([0-9]{{3}}\){_GAP}?[0-9]{{3}}{_GAP}?|[2-9][0-9]{{2}}{_GAP}[0-9]{{3}}{_GAP})[0-9]{{4}}",
    "[2-9][0-9]{2}-[0-9]{4}",  # The same without an area code. Some part numbers look so too.
    f"(?:[0-9]{_GAP}){{9,14}}[0-9]",  # Digit by digit
    f"(?:[3-6][0-9]|2[2-7])[0-9]{{2}}(?:{_GAP}[0-9]{{4}}){{3}}|3[0-9]{{3}}{_GAP}[0-9]{{6}}{_GAP}[0-9]{{4,5}}",  # Cards
    f"[0-9]{{3}}{_GAP}[0-9]{{2}}{_GAP}[0-9]{{4}}",  # Social Security
    r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}|[0-9]{3}-[0-9]{3}-[0-9]{3} [0-9]{2}",  # Brazil's CPF, Russia's SNILS
    "[a-z]{2} [0-9]{2} [0-9]{2} [0-9]{2} [a-d]|[a-ceghj-pr-tw-z]{2}[0-9]{6}[a-d]",  # National Insurance
]
"""Groupings that products seldom have. They need no check digit, since a mistyped number is personal too."""

_SPACED_UPC = "[0-9] [0-9]{5} ?[0-9]{5} [0-9]"
_PHONES = [
    _SPACED_UPC,  # It is matched so that it is refused whole.
    rf"\(?0[0-9]{{1,4}}\)?(?:{_GAP}?[0-9]{{2,}}){{1,5}}",  # With a trunk prefix, or 00 and a country code
    rf"(?:[0-9]{{1,2}}{_GAP}?)?\(?[0-9]{{3}}\)?{_GAP}?[0-9]{{3}}(?:{_GAP}[0-9]{{2}}){{2}}",  # Russia, Turkey
    rf"(?:[0-9]{{2}}{_GAP})?\(?[0-9]{{2,3}}\)?{_GAP}?(?:9 )?[0-9]{{4,5}}{_GAP}[0-9]{{4}}",  # Brazil, China, Mexico
    rf"(?:[0-9]{{2}}{_GAP})?[6-9][0-9]{{4}}{_GAP}[0-9]{{5}}",  # India
    rf"[6-9][0-9]{{2}}(?:{_GAP}[0-9]{{2}}){{3}}|[5-9][0-9]{{2}} [0-9]{{3}} [0-9]{{3}}",  # Spain, Poland
    rf"\(?[0-9]{{2,3}}\)?{_GAP}[0-9]{{7,10}}|[0-9]{{6}}-[0-9]{{4}}|[0-9]{{10,13}}",
]
_AMBIGUOUS = ["[0-9]{9}", "[2-9][0-9]{2} ?- ?[0-9]{4}"]
"""A Social Security or spaced local number, but as often a SKU. It counts alone, or in a query about a person."""
_IBAN = "[a-z]{2}[0-9]{2} ?[a-z0-9]{4}(?: ?[a-z0-9]{4}){1,6}(?: ?[a-z0-9]{1,3})?"

_FILLER = one_of("number numbers numero número nummer num no nr n is me us at on de del di id card #")
_PHONE_LABEL = one_of(
    "phone tel call called calling text cell mobile mob fax whatsapp tel[eé]fono telefone? t[eé]l[eé]phone tlf",
    "handy celular m[oó]vil cellulare",
)
_IDENTITY_LABEL = one_of(
    "ssn social_security passport passeport pasaporte passaporto? passaporte reisepass (?:personal)?ausweis(?:nummer)?",
    "driver'?s?_licen[cs]e driving_licen[cs]e licen[cs]e account acct routing sort_code iban konto(?:nummer)? clabe",
    "compte cuenta conta visa mastercard amex credit_card debit_card medicare medicaid nhs tfn sin_number itin",
    "national_id tax_id steuer-?id aadhaa?r uid cpf rg cnh dni nie nif nss curp rfc pesel bsn personnummer kimlik",
)
_OTHER_SCRIPTS_LABEL = one_of("тел(?:ефон)? паспорт снилс инн 电话 電話 身份证 护照 卡号 账号 手机号 マイナンバー 전화")
_LABELLED = f"(?:{EDGE}(?:{_PHONE_LABEL}|{_IDENTITY_LABEL})|{_OTHER_SCRIPTS_LABEL}[号码番]*)(?:[ .:#]*{_FILLER}){{0,2}}"
_LONG_NUMBER = "[0-9](?:[ ./-]?[0-9]){6,24}"

_ABOUT_A_PERSON = f"{EDGE}(?:{_PHONE_LABEL}|{_IDENTITY_LABEL}|who|whose|owner|look ?up|mrs?|dob|born){EDGE}"

_PRODUCT_LABEL = one_of("sku upc ean gtin isbn(?:-?1[03])? asin mpn model item part p/n art(?:icle|ikel)? product oem")
_PRODUCT_BEFORE = rf"{EDGE}{_PRODUCT_LABEL}(?: (?:number|no|nr))?[ .:#]*|{EDGE}[a-z]*[0-9][a-z0-9]*[.-]"
_PRODUCT_AFTER = "-[a-z]*[0-9]"
_ROUND_NUMBERS = "^[1-9][0-9]{1,2}0(?:[ /-]+[1-9][0-9]?[05]0)+$"
_YEARS = "^(?:(?:19|20)[0-9]{2}[ /-]*)+$"
_DATE = "^[0-9]{1,2}[./-][0-9]{1,2}[./-](?:19|20)[0-9]{2}(?: |$)|^(?:19|20)[0-9]{2}[./-][0-9]{1,2}[./-][0-9]{1,2}$"
_NOT_A_NUMBER = "|".join([_ROUND_NUMBERS, _YEARS, _DATE, f"^{_SPACED_UPC}$"])
"""Sizes, ranges, dates and printed barcodes."""


def _standing_alone(shapes: list[str], check: Check | None = None, context: str | None = None) -> Rule:
    """A rule for numbers that are not labelled as a product's, and not part of a longer code."""
    number = "|".join(shapes)

    def counts(matches: pl.Series) -> pl.Series:
        alone = matches.str.contains(f"^(?:{number})$") & ~matches.str.contains(_NOT_A_NUMBER)
        return refined(matches, alone, check) if check else alone

    return Rule(rf"(?:{_PRODUCT_BEFORE})?(?:{EDGE}|\()(?:{number}){EDGE}(?:{_PRODUCT_AFTER})?", counts, context)


def _is_barcode(numbers: pl.Series) -> pl.Series:
    """Whether each is a UPC, an EAN or an English ISBN-10. `stdnum` would double the time of a log full of them."""

    def by_check_digit(some: pl.Series) -> pl.Series:
        joined = some.str.zfill(14).str.join("").item().encode()
        digits = np.frombuffer(joined, np.uint8).reshape(-1, 14) - ord("0")
        is_gtin = digits @ np.tile([3, 1], 7) % 10 == 0
        is_isbn = digits @ np.arange(14, 0, -1) % 11 == 0
        return pl.Series(np.where(some.str.len_bytes().to_numpy() == 10, is_isbn, is_gtin))

    return refined(numbers, numbers.str.contains("^(?:[01][0-9]{9}|[0-9]{12,14})$"), by_check_digit)


@functools.cache
def _phone_numbers() -> str:
    """A pattern of the digits of valid numbers, from the numbering plans that `phonenumbers` maintains."""
    from phonenumbers import PhoneMetadata

    plans = []
    for region in _PHONE_REGIONS.split():
        plan = PhoneMetadata.metadata_for_region(region)
        assert plan and plan.mobile and plan.fixed_line
        mobile, fixed = plan.mobile.national_number_pattern, plan.fixed_line.national_number_pattern
        free = plan.toll_free.national_number_pattern if plan.toll_free else None
        trunk = plan.national_prefix or ""
        plans.append(f"(?:00{plan.country_code}0?|{trunk})(?:{'|'.join(filter(None, [mobile, fixed, free]))})")
        plans.append(f"(?:{plan.country_code}){'?' * (region in _PREFIX_IS_OPTIONAL)}(?:{mobile})")
    return f"^(?-u:{'|'.join(plans)})$"


def _is_phone(numbers: pl.Series) -> pl.Series:
    def is_in_a_plan(some: pl.Series) -> pl.Series:
        return some.str.replace_all("[^0-9]", "").str.contains(_phone_numbers())

    def with_or_without_last_group(some: pl.Series) -> pl.Series:
        shorter = some.str.replace(" [0-9]+$", "")  # The last group may be the query's next word.
        return is_in_a_plan(some) | refined(shorter, shorter.str.contains("(?:[0-9][^0-9]*){10}"), is_in_a_plan)

    # After a 0, fewer than ten digits are a postcode or a SKU, and twelve in a row are a mistyped UPC.
    unlikely = numbers.str.contains("^0(?:[^0-9]*[0-9]){0,8}$|^0[2-9][0-9]{10,}$")
    return refined(numbers, ~(unlikely | _is_barcode(numbers)), with_or_without_last_group)


def _has_valid_check_digit(numbers: pl.Series) -> pl.Series:
    def is_valid(number: str) -> bool:
        return any(_validator(module)(number.upper()) for module, shape in shapes if shape.fullmatch(number))

    shapes = [(module, re.compile(shape)) for module, shape in _CHECKED.items()]
    return refined(numbers, ~_is_barcode(numbers), lambda some: pl.Series(map(is_valid, some), dtype=pl.Boolean))


@functools.cache
def _validator(module: str) -> Callable[[str], bool]:
    return cast(Callable[[str], bool], importlib.import_module(f"stdnum.{module}").is_valid)


def _starts_with_iban(matches: pl.Series) -> pl.Series:
    """A match may run on into the query's next words."""

    def is_valid(groups: list[str]) -> bool:
        return any(_validator("iban")("".join(groups[:end])) for end in range(len(groups), 0, -1))

    def test(some: pl.Series) -> pl.Series:
        return pl.Series([is_valid(match.split()) for match in some], dtype=pl.Boolean)

    return refined(matches, matches.str.contains("(?:[0-9][^0-9]*){12}"), test)


def _is_no_size_or_date(numbers: pl.Series) -> pl.Series:
    return ~numbers.str.contains(_NOT_A_NUMBER)


SIGN = r"(?:[0-9][ ()./_+-]{0,3}){5}[0-9]|[a-z]{5}[0-9]{4}[a-z]|[a-z]{6}[0-9]{2}[a-z][0-9]{2}[a-z][0-9]"
RULES = [
    Rule(r"\+ ?[1-9](?:[ ().-]{0,3}[0-9]){8,14}"),
    Rule(_LONG_NUMBER, _is_no_size_or_date, context=f"{_LABELLED}[ .:#-]*[a-z]{{0,5}}{_LONG_NUMBER}"),
    _standing_alone(_TELLING),
    _standing_alone(_AMBIGUOUS, context=f"^(?:{'|'.join(_AMBIGUOUS)})$|{_ABOUT_A_PERSON}"),
    _standing_alone(_PHONES, _is_phone),
    _standing_alone(list(_CHECKED.values()), _has_valid_check_digit),
    Rule(f"{EDGE}{_IBAN}{EDGE}", _starts_with_iban),
]

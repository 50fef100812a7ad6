"""The rule that units stay: currencies, measures, lengths of time, and am or pm."""

import unicodedata

from phrasemill.text.faithfulness.numbers import read_numbers
from phrasemill.text.faithfulness.wording import Mentions, Wording, compare, table

_ANYWHERE = table(
    """dollars dollar $ usd bucks; euros euro € eur; yen ¥ jpy yuan; rupees rupee ₹ inr; pesos peso; percent %;
    celsius centigrade; fahrenheit; kilometres kilometre kilometers kilometer km; kilograms kilogram kilos kilo kg;
    litres litre liters liter; millilitres milliliters ml; centimetres centimeters cm; millimetres millimeters mm;
    ounces ounce oz; tablespoons tablespoon tbsp; teaspoons teaspoon tsp; gigabytes gb; megabytes mb; terabytes tb"""
)
_AFTER_A_NUMBER = table(
    """pounds pound £ gbp quid lb lbs; cents cent ¢; miles mile mi; metres metre meters meter; feet foot ft;
    inches inch; yards yard; grams gram g; milligrams mg; gallons gallon; cups cup; pints pint; quarts quart;
    tons ton tonnes; mph; kph; celsius c; fahrenheit f; seconds second sec secs; minutes minute min mins;
    hours hour hr hrs h; days day; nights; weeks week wk wks; months month; years year yr yrs; am; pm"""
)
_HINTS = table(
    """am morning midnight; pm afternoon evening night tonight noon; percent percentage cent; hours hourly; days daily;
    weeks weekly; months monthly; years yearly annual annually age aged decade century;
    miles mileage mph; metres m; litres l"""
)


def changed_unit(source: Wording, rewrite: Wording) -> str:
    return compare(_mentions, source, rewrite)


def changed_symbol(source: Wording, rewrite: Wording) -> str:
    """For other languages, where only symbols and international words such as `euro` are read."""
    return compare(_symbols, source, rewrite)


def _symbols(text: Wording) -> Mentions:
    signs = (token for token in text.vocabulary if len(token) == 1 and unicodedata.category(token) == "Sc")
    tokens = [*signs, *text.vocabulary & _ANYWHERE.keys()]
    return Mentions({_ANYWHERE.get(token) or _AFTER_A_NUMBER.get(token, token) for token in tokens})


def _mentions(text: Wording) -> Mentions:
    found = _symbols(text)
    for token in text.vocabulary:
        if token in _AFTER_A_NUMBER and token != "am":
            found.hinted.add(_AFTER_A_NUMBER[token])
        if token in _HINTS:
            found.hinted.add(_HINTS[token])
    for number in text.read(read_numbers):
        position = number.end + (text.at(number.end) in ("-", "°", "degrees", "more"))
        after, is_age = text.at(position), "old" in text.tokens[position + 1 : position + 3]
        if (
            after in _AFTER_A_NUMBER
            and not (is_age and after.startswith("year"))
            and (number.is_certain or after in ("am", "pm"))
        ):
            found.stated.add(_AFTER_A_NUMBER[after])
    return found

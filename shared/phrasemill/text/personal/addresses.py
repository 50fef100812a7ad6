"""Street addresses with a house number, and post boxes."""

import polars as pl

from phrasemill.text.personal.rule import EDGE, LETTER, Rule, one_of

_END = "(?:$|[ ,.;:)?!/-])"
_HOUSE = f"{EDGE}[0-9]{{1,5}}(?:-?[a-z])?"
_SHORT_HOUSE = f"[0-9]{{1,3}}[a-z]?{EDGE}"
_YEAR = "(?:19|20)[0-9]{2}"
_WORD = f"{LETTER}(?:{LETTER}|['.-])*"
_NAME = f"(?:{_WORD}|[0-9]{{1,3}}(?:st|nd|rd|th))"
_UNIT = one_of(
    "[kmgt]b gigs? gigabytes? terabytes? inch(?:es)? in ft foot feet mm cm kg ml oz lbs? gal gallons? volts? watts?",
    "amps? hp cc mph ton degrees? deg speed piece pc pack pk percent pin port bay x",
    "years? months? weeks? days? hours? hr minutes? min miles? km anni giorni ore años dias días metros litros",
)

# In English the number comes first, and most kinds of street are everyday words too.
_PLAIN_STREET = one_of("street st avenue ave road rd boulevard blvd lane ln parkway pkwy crescent terrace marg nagar")
_COMMON_STREET = one_of("drive dr court ct circle cir")
_WEAK_STREET = one_of("way place pl highway hwy trail square close gardens grove mews loop plaza parade colony")
_STREET = f"(?:{_PLAIN_STREET}|{_COMMON_STREET}|{_WEAK_STREET})"
_COMPASS = r"(?:[nsew]|[ns][ew]|north|south|east|west)\.?"
_FLAT = one_of("apt apartment flat unit suite ste")
_LOCALITY = rf"(?:,|\.? (?:{_FLAT} |#|(?:{_WORD},? ){{0,3}}(?:[0-9]{{5}}|[a-z]{{1,2}}[0-9]{{1,2}} [0-9][a-z]{{2}})))"
_THING_AFTER = one_of(
    "elbows? ells? 90 45 tees? lights? lamps? signs? fighter glide bob bikes? legal racing trip test rage runner king",
    "games? cases? rulings? decisions? belts? shafts? sockets? ratchets? bits? motors? pepper dre seuss who martens",
)
_PRICE_OR_SIZE = "(?:[$£€]|[0-9][./])"
_FUNCTION_WORD = one_of("an and or of to for with on off at by from is are was the vs my your how what per not can")
_KIND_OF_DRIVE = one_of(
    "hard flash thumb jump pen usb disk disc dvd cd rom ray optical floppy zip tape ssd sata state external internal",
    "portable recovery boot media network wheel test direct belt chain shaft worm final gear hex square star torx",
    "phillips impact socket screw power blood food toy line",
)
_KIND_OF_COURT = one_of(
    "supreme district circuit federal appeals appellate superior county state family claims bankruptcy tax criminal",
    r"civil juvenile probate municipal traffic drug us u\.s\. tennis basketball food night",
)
_KIND_OF_CIRCLE = one_of("led full half semi crop arctic unit inner")
_VEHICLE = one_of("harley honda yamaha kawasaki suzuki triumph chevy toyota jeep")
_NOT_A_NAME = "|".join(
    [
        f"^{_PRICE_OR_SIZE}|^[0-9]+[kwvx] | {_STREET} {_THING_AFTER}$| {_UNIT}[ .-]| {_FUNCTION_WORD} ",
        f"[ -]{_KIND_OF_DRIVE} drive| {_KIND_OF_COURT} (?:court|ct)| {_KIND_OF_CIRCLE} circle|[0-9][a-z]{{2}} cir$",
        " (?:takes?|took|first|second|third|one|two) (?:place|way)| (?:sesame|jump) street",
        f"^{_YEAR} (?:wall st|{_VEHICLE} )",
    ]
)
"""What shows that a number, some words and a kind of street are a product or a phrase: `64 gb flash drive`."""


def _names_a_street(matches: pl.Series) -> pl.Series:
    return ~matches.str.contains(_NOT_A_NAME)


def _english(street: str, most_words: int) -> str:
    names = f"(?:{_COMPASS} )?(?:{_NAME} ){{1,{most_words}}}?"
    return f"{_PRICE_OR_SIZE}?{_HOUSE},? {names}{street}(?: {_THING_AFTER})?{EDGE}"


_WEAK_CONTEXT = "|".join(
    [
        f"(?:^|, | (?:at|to|near|address) ){_HOUSE} (?:{_NAME} ){{1,2}}{_WEAK_STREET}$",
        f"{_HOUSE} (?:{_COMPASS} (?:{_NAME} ){{1,2}}{_WEAK_STREET}{_END}|(?:{_NAME} ){{1,3}}{_STREET}{_LOCALITY})",
        f"{_FLAT} [0-9]+[a-z]?,? {_HOUSE} ",
    ]
)

# In most other languages the kind of street comes first or ends its name, and the number comes last.
_NUMBER_SIGN = r"(?:(?:no?|nr|nro|num|número|numero|д|дом)\.? ?|#|n°) ?"
_PLAIN_PREFIX = one_of(
    r"calle c/ avenida avda\.? av\. paseo carrer carrera calzada rua travessa alameda praça viale piazza piazzale",
    r"vicolo ul\. ulica aleja jalan jl\.? strada ул\.? улица проспект пр-т переулок бульвар",
)
_WEAK_PREFIX = one_of("via corso largo plaza camino av")
_ENDING = one_of(
    r"strasse str\.? gasse weg allee platz damm ufer chaussee straat laan gracht kade plein singel dijk",
    "gatan vägen vej gade veien katu utca",
)
_TURKISH = one_of(r"caddesi cad\.? cd\. sokak sokağı sokaği sok\.? sk\.? bulvari")
_NAME_FIRST = f"{_WORD} ?{_ENDING} ?(?:{_NUMBER_SIGN})?{_SHORT_HOUSE}"
_KIND_FIRST = (
    f"(?:^|[ ,(])(?:{_PLAIN_PREFIX}|{_WEAK_PREFIX}) (?:[0-9]{{1,2}} )?(?:{_WORD},? ){{1,5}}"
    f"(?:{_NUMBER_SIGN})?[0-9]{{1,4}}[a-z]?{EDGE}"
)
_SIZE_AFTER = f"(?:(?: ?{_UNIT}|[.,][0-9]){EDGE})"
_NOT_A_PLACE = "|".join(
    [
        f"[0-9]{_SIZE_AFTER}$|^(?:{_WEAK_PREFIX}|strada) .* {_YEAR}$",
        one_of(
            "usb hdmi wifi wi-fi bluetooth e?-?mail sms text phone internet web app paypal cable cables receivers?",
            "iphone ipad android windows xbox ps talla hotel the to for with and on",
        ).join([" ", " "]),
    ]
)


def _names_a_place(matches: pl.Series) -> pl.Series:
    return ~matches.str.contains(_NOT_A_PLACE)


_FRENCH = one_of("rue impasse all[ée]e chemin quai boulevard calle avenida rua")
_FRENCH_WITH_ARTICLE = one_of(r"avenue av\.? bd place route cours")
_BOX = one_of(r"p\.?_?o\.?_?box postfach postbus apartado caixa_postal casella_postale bo[iî]te_postale")
_INDIAN = one_of(r"flat plot house door h\.?")
_OTHERS = [
    rf"{EDGE}[0-9]{{1,4}}(?: ?(?:bis|ter|[ab]))?,? (?:{_FRENCH} |{_FRENCH_WITH_ARTICLE} (?:d[eu]s? |d')){_WORD}",
    f"{EDGE}[0-9]{{2,4}},? avenue {_WORD}",
    f"{EDGE}ul (?:{_WORD} )?{LETTER}+(?:a|ej|ego|ich) [0-9]+",  # Polish endings, since UL is also a safety mark.
    f"{EDGE}{_BOX} #?[0-9]+",
    rf"{EDGE}{_INDIAN} ?no\.? ?[a-z]?-?[0-9]+",
    f"{_WORD} {_TURKISH} {_NUMBER_SIGN}:? ?[0-9]+|{_WORD} {_TURKISH} no: ?[0-9]+",
    f"{EDGE}(?:calle|carrera|cra|cl)\\.? [0-9]+[a-z]? ?(?:#|no\\.?) ?[0-9]+",
    "[路街巷弄道] ?[0-9]{1,4} ?[号號]|[0-9] ?(?:号楼|栋|幢|单元) ?[0-9]+",
    "丁目 ?[0-9]+|[区市町][^ 0-9]{0,8} ?[0-9]{1,2}-[0-9]{1,2}-[0-9]{1,2}",
    "[구시] [가-힣0-9]+[로길] ?[0-9]+",
]

SIGN = "|".join(
    [
        f"[0-9].* (?:{_STREET}{EDGE}|{_FRENCH} |{_FRENCH_WITH_ARTICLE} )",
        f"(?:^|[ ,(])(?:{_PLAIN_PREFIX}|{_WEAK_PREFIX}|{_TURKISH}|cra\\.?|cl\\.?|ul) .*[0-9]",
        f"(?:{_ENDING}|{_BOX}|no|nr)[ .#]{{0,3}}[a-z]?-?[0-9]",
        "[路街巷弄道楼栋幢元目로길] ?[0-9]|[区市町].*[0-9]-",
    ]
)
RULES = [
    Rule(_english(f"(?:{_PLAIN_STREET}|{_COMMON_STREET})", 2), _names_a_street),
    Rule(_english("(?:avenue|ave|blvd|boulevard|rd|pkwy)", 5), _names_a_street),
    Rule(_english(_STREET, 3), _names_a_street, _WEAK_CONTEXT),
    Rule(f"(?:{_NAME_FIRST}|{_KIND_FIRST}){_SIZE_AFTER}?", _names_a_place),
    Rule("|".join(_OTHERS)),
]

import gzip
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import ean, isbn

from phrasemill.core.errors import InvalidInput
from phrasemill.text import personal_data
from phrasemill.text.personal import addresses, emails, numbers
from phrasemill.v1.personal_pb2 import PersonalDataOptions

PERSONAL = [
    *("jane.doe@example.com", "mail jane @ example . org now", "jane at example dot com", "jane(at)example.de"),
    *("jdoe@gmail", "jane at hotmail com", "ｊａｎｅ＠ｅｘａｍｐｌｅ．ｃｏｍ", "jane@\u200bexample.com"),
    *("call 212-555-0143", "(212) 555-0143 owner", "212.555.0143", "2125550143", "212  555  0143", "1-800-555-0100"),
    *("212\u2011555\u20110143", "555-0143", "phone 555 0143", "+44 20 7946 0958", "020 7946 0958", "06 12 34 56 78"),
    *("2 1 2 5 5 5 0 1 4 3", "+91 98765 43210", "电话13800138000", "٠٥٠١٢٣٤٥٦٧"),
    *("138 1234 5678", "8 916 123-45-67", "612 34 56 78", "98765 43210", "٠٥٠ ١٢٣ ٤٥٦٧", "202_555_0147"),
    *("4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"),
    *("gb82 west 1234 5698 7654 32", "078-05-1120", "ssn 078 05 1120", "078051120", "qq 12 34 56 c"),
    *("passport no x1234567", "742 evergreen terrace", "1600 pennsylvania ave", "221b baker street london"),
    *("12 main st., springfield", "350 w 42nd st", "2004 n oak way", "p.o. box 12", "10 rue cler", "hauptstraße 5"),
    *(
        "1500 martin luther king blvd",
        "1500 k street nw",
        "45 park place",
        "12 oak way",
        "212 555 01 43",
        "212+555+0143",
    ),
    *("john.smith at company.com", "j_doe at firm.co.uk", "jane dot doe at firm.org", "email jane at firm.com"),
    *("maria arroba correo punto es", "jane84 gmail", "jane.doe at gmail", "jane [at] firm [dot] com", "ivan@почта.рф"),
    *("1984 maple street", "2010 oak drive", "ann lee 42 elm court", "flat 2 17 acacia gardens", "8 st john's road"),
    *("17 kings square, leeds", "Hauptstr. 12", "berliner straße 4a", "lindenweg 7 bonn", "kerkstraat 101"),
    *("via garibaldi 22", "piazza della repubblica, 3", "calle de alcalá nº 45", "rua augusta 1508", "storgatan 9"),
    *("12 bis avenue de la paix", "ul. długa 5/7", "ул. ленина д. 5", "atatürk cad. no: 12", "carrera 7 # 45-10"),
    *("house no 45 sector 9", "南京路100号", "西新宿2丁目8-1", "강남구 테헤란로 152", "postfach 1234"),
    *("07400 123456", "07400123456", "030 1234567", "0151/23456789", "0612345678", "0049 30 1234567", "312 345 6789"),
    *("(11) 96123-4567", "11961234567", "55 1234 5678", "090-1234-5678", "0412 345 678", "8 (912) 345-67-89"),
    *("9876543210 whose number", "iphone 12 212-555-0143", "020 7946 0958 24 hours", "tel 612345678"),
    *("de89370400440532013000", "pay nl91 abna 0417 1643 00 from here", "5555555555554444", "account 12345678"),
    *("390.533.447-05", "39053344705", "54362315k", "x2482300w", "rccmnl83s18d969h", "2 95 10 99 126 111 93"),
    *("2341 2341 2346", "acupa7085r", "44051401359", "360426199101010071", "boxw310820hnerxn09", "880320-0016"),
    *("ssn 219099999 lookup", "my passport number is 533380006", "nhs 943 476 5919", "паспорт 4509 123456"),
    *("ann lee 555-0143", "who is 555 - 0143", "mr lee 219099999", "ul marszałkowska 10", "ul jana kilińskiego 3"),
]
HARMLESS = [
    *("route 66", "form 1040 2006", "1099-misc", "irs form 8863", "i-130", "zip code 90210", "02134-1234", "007"),
    *("2004 2005 2006 2007", "1939-1945", "2006 supreme court cases", "2008 wall street crash", "100-200 calories"),
    *("500-1000 words", "12/25/2006", "2006-03-01", "$1,000,000", "windows 10 pro", "3 way switch", "@nasa photos"),
    *("work at home", "jobs at yahoo", "sesame street", "42 usc 1983", "boeing 737-800", "3.14159", "meet @ 5"),
    *("4 tb external drive", "32 gig thumb drive", "2019 jeep 4 wheel drive", "45 degree street elbow", "3 ct ring"),
    *("12 inch round circle", "1/2 socket drive", "xbox 360 hard drive", "when did apollo 13 take place"),
    *(
        "ps 4 street fighter",
        "2015 harley street glide",
        "5 best way to cook",
        "9th circuit court",
        "10 mile road race",
    ),
    *("9781861972712", "978-1-86197-271-2", "1861972717", "0-19-852663-6", "036000291452", "4006381333931 pen"),
    *("sku 2125550143", "model 212-555-0143", "item # 123-4567", "brand filter 204220111", "1000-045-111", "8152041"),
    *("wd10-212-5501", "120 140 160", "600 800 900", "205/55 r16", "01.02.2020 12 uhr", "iphone 15 128 256 512"),
    *("pay via paypal 2023", "audio via usb 3", "av cable 6 ft", "vestido largo talla 40", "camino de santiago 2024"),
    *("shop at example.com", "passport fees 2023-2024", "phone case 6.1", "microsoft outlook 2016", "1 2 3 4 5"),
    *("ul listed conduit 25", "0 36000 29145 2", "blade for 425 - 1000", "saw 7 14 worm drive"),
]


def verdicts(texts, **options):
    return personal_data.holds_personal_data(
        pl.Series(texts, dtype=pl.String), PersonalDataOptions(**options)
    ).to_list()


def flagged(texts, **options):
    return [text for text, verdict in zip(texts, verdicts(texts, **options), strict=True) if verdict]


@pytest.mark.parametrize("form", [str, str.upper, str.title, " {}\t".format])
def test_one_verdict_in_any_case(form):
    assert flagged([form(text) for text in PERSONAL + HARMLESS]) == [form(text) for text in PERSONAL]


MIXTURES = st.lists(st.sampled_from(PERSONAL + HARMLESS + " ".join(PERSONAL + HARMLESS).split()), max_size=3)


@settings(max_examples=10)
@given(st.lists(MIXTURES.map(" ".join), max_size=8))
def test_a_verdict_depends_on_its_text_alone(texts):
    assert verdicts(texts) == [verdicts([text])[0] for text in texts]


@pytest.mark.parametrize("kind", [addresses, emails, numbers])
@settings(max_examples=5)
@given(st.lists(MIXTURES.map(" ".join), min_size=50, max_size=50))
def test_the_cheap_patterns_miss_nothing(kind, texts):
    texts = pl.Series([*texts, *PERSONAL]).str.to_lowercase()
    for rule in kind.RULES:
        found = texts.filter(rule.finds(texts, []))
        assert found.filter(~found.str.contains(kind.SIGN)).to_list() == []
        assert found.str.contains(personal_data.HINT).all()


@settings(max_examples=10)
@given(st.lists(st.text("0123456789", min_size=11, max_size=12), min_size=30, max_size=30))
def test_barcodes_and_isbns_are_kept(bodies):
    codes = [body + ean.calc_check_digit(body) for body in bodies]
    books = [isbn.to_isbn10(f"9780{body[:8]}" + ean.calc_check_digit(f"9780{body[:8]}")) for body in bodies]
    assert flagged([*codes, *books, *(f"red mug {code}" for code in codes)]) == []


def test_a_wrong_check_digit_makes_a_number_no_ones():
    assert flagged(["54362315z", "rccmnl83s18d969a", "5555555555554445", "de88370400440532013000"]) == []


@pytest.mark.timeout(20)
@pytest.mark.parametrize("piece", ["1 a", "a@", "a", "a at ", "1-a ", "+1 ", "a.", "via a "])
def test_a_long_text_takes_linear_time(piece):
    long = "1 @" + (piece + "_") * 20_000
    assert verdicts([long, f"{long} 12 oak st"], patterns=["(a+)+b"], allow=["1 @"]) == [False, True]


def test_the_libraries_are_imported_only_for_a_candidate():
    program = (
        "import sys, polars; from phrasemill.text import personal_data;"
        "personal_data.holds_personal_data(polars.Series(['red chair', '12 oak st', '036000291452']));"
        "print({'stdnum', 'phonenumbers'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_own_patterns_match_in_any_case():
    texts = ["MRN-12345 results", "mrn-12 results", "Frau WEISS", "frau weiß", "ＭＲＮ-１２３４", "red chair"]
    assert verdicts(texts, patterns=[r"\bMRN-\d{4,6}", "Weiß"]) == [True, False, True, True, True, False]


def test_an_allowed_term_excuses_only_what_lies_within_it():
    allow = ["1-800-555-0100", "555-0143", "Help@Shop.com", "acme", "10 Downing Street", "john deere", "via roma 1"]
    patterns = [r"\bjohn\b", "john deere jr"]
    kept = [
        "call 1-800-555-0100",
        "HELP@shop.com hours",
        "10 downing street tour",
        "john deere mower",
        "bar via roma 1",
    ]
    dropped = [
        *("1-800-555-0100 or 212-555-0199", "212-555-0143", "jane@acme.com", "jane.help@shop.com", "12 acme street"),
        *("110 downing street", "john deere for john", "john deere jr", "via roma 12", "help@shop.com 12 oak st"),
    ]
    assert flagged(kept + dropped, patterns=patterns) == kept + dropped
    assert flagged(kept + dropped, patterns=patterns, allow=allow) == dropped


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"patterns": ["fine", "secret("]}, r"number 2 \(unclosed group"),
        ({"patterns": ["secret)|(b"]}, "number 1"),
        ({"patterns": ["secret(?!s)"]}, "look-around"),
        ({"patterns": ["secret|"]}, "matches an empty text"),
        ({"patterns": [r"secret\w{1000}{1000}"]}, "too large"),
        ({"patterns": ["(?<a>secret)", "(?<a>b)"]}, "together"),
        ({"patterns": ["<withheld>"]}, "put them back"),
        ({"allow": ["secret", " "]}, "blank term in `allow`, number 2"),
    ],
)
def test_an_error_names_the_problem_and_not_the_pattern(options, problem):
    with pytest.raises(InvalidInput, match=problem) as error:
        personal_data.check(PersonalDataOptions(**options))
    assert "secret" not in str(error.value)


def test_few_public_queries_are_flagged(data):
    queries = gzip.decompress((data / "queries/trec_train.txt.gz").read_bytes()).decode().splitlines()
    assert len(flagged(queries)) < len(queries) / 5000

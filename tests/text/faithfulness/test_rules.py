"""The rules of faithfulness, which need no model. The cases are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.text.faithfulness.check import Check

RULES = Check(protect=["iPhone", "gift card", "C++", "支付宝"], min_similarity=0)

WRONG = """
slots | Pay {amount} to {payee} on {date} | Pay {amount} to {date}
slots | Fly to {city} | Fly to {City}
slots | a table for [two](size) | a table for two
slots | wake me [date : tomorrow] | wake me up tomorrow
slots | Hello %s, you have %d mails | Hello %s, you have mail
slots | Write to ann@example.com. | Write to anne@example.com.
protected | my iPhone is broken | my phone is broken
protected | buy a gift card | buy a gift voucher
protected | learn C++ fast | learn C quickly
protected | 我想用支付宝付款 | 我想用微信付款
numbers | send 40 dollars to maria | send 30 dollars to maria
numbers | Two dogs run. | Three dogs are running.
numbers | It was -5 outside. | Outside it was 5.
numbers | It costs 2 million. | The price is 2 billion.
numbers | pay two hundred and fifty | pay two hundred and fifteen
numbers | wake me at 7:30 | wake me at 7
numbers | call agent 007 | ring agent 7
numbers | take the first exit | use the third exit
numbers | book it for 3/4 | reserve it for 4/3
numbers | book a table | book a table for 4
numbers | Überweise 40 Euro | Sende 30 Euro
units | send $40 | transfer €40
units | wake me at 7am | get me up at 7 p.m.
units | a timer for 5 minutes | a timer for five hours
units | send 40 dollars | transfer 40
dates | book it for monday | reserve it for Tuesday
dates | is it due next week | is it due this week
dates | remind me tomorrow | give me a reminder
dates | it opens in may | it opens in march
negation | The shop is open today. | The shop is not open today.
negation | No, you are a cook. | No, you are not a cook.
negation | Please don't cancel my card, just freeze it. | Please cancel my card.
negation | Don't cancel my card, just freeze it. | Do not freeze my card, just cancel it.
opposite | turn the lights off | switch the lights on
opposite | lock the door | get the door unlocked
opposite | call me before lunch | ring me after lunch
person | what is my balance | tell me your balance
person | What is the best job you had? | What was the best job I had?
person | he paid the bill | she settled the bill
roles | fly from Boston to Denver | get a flight to Boston from Denver
roles | move it from my checking to my savings | transfer it from savings into checking
roles | Pay {amount} to {payee} | Pay {payee} to {amount}
roles | John owes Mary money | Mary owes John cash
roles | get 2 pizzas and 3 sodas | order 3 pizzas and 2 sodas
roles | turn it up by 2 | turn it up to 2
roles | a flight on monday and a hotel on friday | a flight on friday and a hotel on monday
quotation | what does the word big mean | what does the word large mean
quotation | play "Let It Go" | put on "Let It Be"
roles | a train from Leeds | a train to Leeds
names | How far is Paris from Rome? | What is the distance from Paris to Milan?
names | How far is Austria? | How distant is Australia?
names | how can I save money | How can I save money in London?
names | send it to priya | send it to anjali
"""
ONE_WAY = """
answer | How far is Paris from Rome? | Paris is a long way from Rome.
answer | How far is Paris from Rome? | Is Paris far from Rome? It is very far.
answer | how to boil an egg | Put the egg in hot water.
answer | Wie weit ist es nach Rom? | Es ist weit nach Rom.
question | A dog runs. | Does a dog run?
addition | book a table for maria | Book a table for maria maria?
question | turn the lights on | How do I turn the lights on?
question | mute the speaker | Should I mute the speaker?
question | when is the party | where is the party
person | what do i owe on my loan | What do I owe on a loan?
addition | i lost the key | I lost the key. I lost the key.
addition | pair with my watch | pair my watch with my watch
protected | my iPhone is broken | my Iphone has broken
"""
RIGHT = """
Pay {amount} to {payee} on {date} | On {date}, send {amount} to {payee}
a table for [two](size) please | please book a table for [two](size)
my iphone is broken | my iPhone has broken
It costs 1,000.50 for twenty-one days. | For 21 days the price is 1000.5.
It costs 1.5 million. | The price is 1,500,000.
pay two thousand five hundred and ten dollars | send $2510
Two dogs run. | A pair of dogs is running.
Pages 3-5 are gone. | Pages 3 to 5 are missing.
wake me at 7:00 a.m. | get me up at seven in the morning
set a 10 minute timer | start a timer for ten minutes
it is on the 3rd of May | it is on May third
may I pay on friday | can I pay on Friday
Send it ASAP. | Send it immediately.
Is the United States big? | Is the US large?
Is the food of India hot? | Is Indian food spicy?
how far is paris | How distant is Paris?
How far is Paris from Rome? | How far is Rome from Paris?
please tranfer the money | please transfer the cash
He could not come. | He was unable to come.
i do n't know | I have no idea
the shop isn't open | the shop is closed
tell me whether it is ready or not | is it ready
what is my balance | Can you tell me my balance?
how do you boil an egg | How can I boil an egg?
fly from Boston to Denver | fly to Denver from Boston
John paid Mary | Mary was paid by John
cheap flights paris | Where can I find cheap Paris flights?
How far is Paris from Rome? | Tell me the distance from Paris to Rome.
Can you block my card? | Block my card.
Block my card. | Could you block my card?
tell me how to boil an egg | How do I boil an egg?
flights to bora bora | Where can I find Bora Bora flights?
send the menu | Can I get the menu?
the cheapest fare | the least expensive fare
wake me at 18:30 | get me up at 6:30 pm
Tom had no problems with it. | Tom didn't have any problems with it.
If you don't want to come, you don't have to. | You don't have to come if you don't want to.
I moved when I was ten. | I moved when I was ten years old.
I apologise for the delay. | Sorry for the delay.
how do i say good bye in chinese | What is the Chinese for 'goodbye'?
get tea and coffee | get coffee and tea
go on, go on | keep going, keep going
My bag and my coat are in the back of the taxi. | My bag is in the back of the cab, and my coat is in the same place.
did my parcel arrive | has my parcel arrived
is milk safe after a week | can milk be drunk after a week
can you tell me how to knit | i'd appreciate a lesson in knitting
what should i cook | what do you suggest cooking
wait 25 mins | wait 25 minutes
2) Retailers must pay. | 2) Dealers must pay.
"""


def cases(lines):
    return [line.split(" | ") for line in lines.strip().splitlines()]


@pytest.mark.parametrize(("reason", "source", "rewrite"), cases(WRONG))
def test_a_change_is_found_in_either_direction(reason, source, rewrite):
    assert RULES.rule_fault(source, rewrite).reason == reason
    assert RULES.rule_fault(rewrite, source)


@pytest.mark.parametrize(("reason", "source", "rewrite"), cases(ONE_WAY))
def test_a_change_is_found(reason, source, rewrite):
    assert RULES.rule_fault(source, rewrite).reason == reason


@pytest.mark.parametrize(("source", "rewrite"), cases(RIGHT))
def test_other_wording_is_no_fault(source, rewrite):
    assert RULES.rule_fault(source, rewrite) is None


def test_a_fault_says_what_changed():
    assert RULES.rule_fault("send 40 dollars", "send thirty dollars").detail == "40 became 30"


PIECES = "one twenty hundred million and - 0 1.5 7:00 ٣ ² not my from to { } [ ] $ % may . ' 's A"
TEXTS = st.one_of(st.text(), st.lists(st.sampled_from(PIECES.split())).map(" ".join))


@given(TEXTS, TEXTS)
def test_any_pair_gets_a_verdict_and_a_text_is_faithful_to_itself(source, rewrite):
    fault = RULES.rule_fault(source, rewrite)
    assert fault is None or fault.detail
    assert RULES.rule_fault(source, source) is None


@given(st.integers(2, 10**12), st.integers(2, 10**12))
def test_a_number_may_change_its_form_but_not_its_value(first, second):
    fault = RULES.rule_fault(f"send {first} now", f"transfer {second:,} now")
    assert (fault is None) == (first == second)

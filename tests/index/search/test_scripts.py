import unicodedata

import pytest

from tests.pane import mail

# What a message says, what finds it, and what must not.
CASES = {
    "french": ("Le CAFÉ de l’Œuvre", ["cafe", "café", "l'oeuvre", "œuvre"], "caf"),
    "german": ("Grüße aus der Hauptstraße", ["GRÜSSE", "gruße", "hauptstrasse"], "straße"),
    "polish": ("Zażółć Łódź", ["lodz", "ZAZOLC"], "lod"),
    "turkish": ("İSTANBUL Işık", ["istanbul", "ışık", "isik"], "stanbul"),
    "danish": ("Smørrebrød på Ærø", ["smorrebrod", "aero"], "smor"),
    "vietnamese": ("Tiếng Việt ở Đà Nẵng", ["tieng viet", '"da nang"'], "tien"),
    "greek": ("Καλημέρα ΚΟΣΜΟΣ", ["ΚΑΛΗΜΕΡΑ", "κόσμος"], "καλη"),
    "russian": ("Отчёт за МАЙ", ["отчет", "ОТЧЁТ", "май"], "отч"),
    "hebrew": ("שָׁלוֹם עולם", ["שלום"], "של"),
    "arabic": ("مَرْحَبًا أحمد ٢٠٢٦", ["مرحبا", "احمد", "2026"], "حمد"),
    "persian": ("کتاب یک", ["كتاب", "يك"], "تاب"),
    "hindi": ("कल बैठक है", ["बैठक"], "बठक"),
    "japanese": ("会議は明日です。ガイド", ["会議", "明日", "ｶﾞｲﾄﾞ"], "カイト"),
    "chinese": ("请查收iPhone发票，谢谢", ["发票", "iphone", "查收iPhone"], "票发"),
    "korean": ("회의는 내일입니다", ["회의", "내일"], "회일"),
    "thai": ("ประชุมพรุ่งนี้", ["ประชุม", "พรุ่งนี้"], "ชุมประ"),
    "wide": ("ＡＢＣ１２３ ﬁnance", ["abc123", "finance"], "abc"),
    "broken_up": ("Ver\u00adtrag—Nr.\u00a07", ["vertrag", '"nr 7"'], "trag"),
    "emoji": ("Done🎉👍🏽", ["🎉", "done", "👍"], "🎈"),
}


@pytest.fixture(scope="module")
def mailbox(shared_shelf):
    for form in ("NFC", "NFD"):
        texts = {name: unicodedata.normalize(form, case[0]) for name, case in CASES.items()}
        shared_shelf.add(**{name + form: mail(text, text) for name, text in texts.items()})
    return shared_shelf


@pytest.mark.parametrize("name", CASES)
def test_words_are_found_in_any_case_with_or_without_accents(mailbox, name):
    text, finding, missing = CASES[name]
    for typed in [f'"{text}"', *finding]:
        for query in (typed, f"subject:({unicodedata.normalize('NFD', typed)})"):
            assert mailbox.find(query) == {f"{name}NFC", f"{name}NFD"}, query
    assert mailbox.find(missing) == set()

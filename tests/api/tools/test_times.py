from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from index.errors import Invalid
from workers.mail.times import time_typed, zone_named

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (date, "2026-03-24T23:00Z")
            for date in ("2026-03-25", " 2026/3/25 ", "20260325", "25.03.2026", "3/25/2026")
        ),
        ("2026-03-05", "2026-03-04T23:00Z"),
        ("5 march 2026", "2026-03-04T23:00Z"),
        ("5 Mar 26", "2026-03-04T23:00Z"),
        ("03/03/2026", "2026-03-02T23:00Z"),
        ("March 5, 2026 9am", "2026-03-05T08:00Z"),
        ("Thu 2026-03-05", "2026-03-04T23:00Z"),
        ("2026-03-25t09:30z", "2026-03-25T09:30Z"),
        ("2026-03-25 09:30:00.000+05:30", "2026-03-25T04:00Z"),
        ("2026-03-25 09:30 GMT+2", "2026-03-25T07:30Z"),
        ("Thu, 5 Mar 2026 09:30:00 -0800", "2026-03-05T17:30Z"),
    ],
)
def test_times_are_read_as_people_type_them(typed, meant):
    assert time_typed(typed, "since", BERLIN) == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize(
    "typed", ["01/02/2026", "1 2 2026", "Mon 01/02/2026", "9:30 1.2.2026", "25/03/26", "5-3-26"]
)
def test_a_date_with_two_readings_is_refused(typed):
    with pytest.raises(Invalid, match=r"more than one date.*2026-03-25"):
        time_typed(typed, "since", UTC)


@pytest.mark.parametrize(
    "typed",
    [
        *("yesterday", "2026-03", "March 5", "2026-02-30", "2026-13-01", "1790000000"),
        *("2026-03-25 9:30 CST", "2026-03-25T09:30 02:00", "9999-12-31T23:59-10:00", "9" * 99),
    ],
)
def test_what_is_no_whole_date_is_refused_with_the_form(typed):
    with pytest.raises(Invalid, match=r"`since`.*2026-03-25T09:30:00Z"):
        time_typed(typed, "since", UTC)


def test_a_time_that_needs_a_zone_is_refused_without_one():
    with pytest.raises(Invalid, match="no time zone"):
        time_typed("2026-03-25 09:30", "until", None)


def test_zones_are_found_in_any_case_and_never_as_paths():
    assert zone_named(" america/new york ").key == "America/New_York"
    for typed in ("Europe", "../UTC", "localtime"):
        with pytest.raises(Invalid, match="IANA"):
            zone_named(typed)

"""The day that a sentence names, such as "by Friday" or "am 5. März"."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta


def _numbered(names: str, first: int) -> dict[str, int]:
    return {name: n for n, group in enumerate(names.split(","), first) for name in group.split()}


_WEEKDAYS = _numbered(
    """monday montag lundi lunes lunedì maandag poniedziałku måndag понедельник понедельника,
    tuesday tues dienstag mardi martes martedì dinsdag terça wtorku tisdag вторник вторника,
    wednesday wed mittwoch mercredi miércoles mercoledì woensdag środy onsdag среду среды,
    thursday thurs donnerstag jeudi jueves giovedì donderdag czwartku torsdag четверг четверга,
    friday fri freitag vendredi viernes venerdì vrijdag sexta piątku fredag пятницу пятницы,
    saturday samstag samedi sábado sabato zaterdag soboty lördag субботу субботы,
    sunday sonntag dimanche domingo domenica zondag niedzieli söndag воскресенье""",
    0,
)
_MONTHS = _numbered(
    """january jan januar janvier enero gennaio januari janeiro stycznia января,
    february feb februar février febrero febbraio februari fevereiro lutego февраля,
    march mar märz mars marzo maart março marca марта,
    april apr avril abril aprile kwietnia апреля, may mai mayo maggio mei maio maja maj мая,
    june jun juni juin junio giugno junho czerwca июня,
    july jul juli juillet julio luglio julho lipca июля,
    august aug août agosto augustus sierpnia augusti августа,
    september sep sept septembre septiembre settembre setembro września сентября,
    october oct oktober octobre octubre ottobre outubro października октября,
    november nov novembre noviembre novembro listopada ноября,
    december dec dezember décembre diciembre dicembre dezembro grudnia декабря""",
    1,
)
_DAYS_AHEAD = _numbered(
    """today tonight eod cob heute aujourd hoy oggi vandaag hoje dziś dzisiaj idag сегодня,
    tomorrow morgen demain mañana domani amanhã jutro jutra imorgon завтра,
    übermorgen""",
    0,
)
_MONTH = "|".join(_MONTHS)
_DAY = re.compile(
    r"(?<![\w/.-])(?:(?P<year>20\d\d)-(?P<iso_month>\d\d)-(?P<iso_day>\d\d)"
    rf"|(?P<month_first>{_MONTH})\.? (?P<day_last>\d\d?)(?:st|nd|rd|th)?(?![:\d])"
    rf"|(?P<day_first>\d\d?)(?:st|nd|rd|th|er|\.)? (?:of |de )?(?P<month_last>{_MONTH})"
    r"|(?P<left>\d\d?)(?:/(?P<right>\d\d?)(?:/\d{2,4})?|\.(?P<dotted>\d\d?)\.(?:\d{4})?)"
    r"|end of (?:the |this )?(?P<period>day|week|month)"
    r"|the (?P<ordinal>\d\d?)(?:st|nd|rd|th)(?! \w{4})"
    rf"|(?P<next>next )?(?P<word>{'|'.join([*_WEEKDAYS, *_DAYS_AHEAD])})(?!['’]s))(?!\w)"
    r"(?:,? (?P<named_year>20\d\d)\b)?"
    r"|(?P<cjk_month>\d\d?)[月월] ?(?P<cjk_day>\d\d?)[日일号]|(?P<cjk_tomorrow>明日|明天|내일)"
)
_LIMIT = re.compile(
    r"\b(?:by|before|until|till|due|than|deadline|bis|avant|ici|antes|entro|voor|até|до)"
    r"(?: \S+){0,3} $"
)
_PAST = re.compile(
    r"\b(?:last|since|from|of|dated|sent|discussed|mentioned|guten|letzten|la|esta)(?: on)? $"
)
_DAY_AFTER = re.compile("day after tomorrow|après-demain|pasado mañana|dopodomani")
_SOON, _HALF_YEAR = timedelta(90), timedelta(183)


def day_named(sentence: str, written: date) -> date | None:
    """A limit ("by…") comes before another day, and a date before the weekday beside it."""
    text, found = _DAY_AFTER.sub("übermorgen", sentence.lower()), []
    for match in _DAY.finditer(text):
        start = max(match.start() - 40, 0)
        is_limit = bool(_LIMIT.search(text, start, match.start()))
        if is_limit or not _PAST.search(text, start, match.start()):
            with suppress(ValueError):  # There is no such day.
                day = _day(match, written)
                if day and day >= written and (is_limit or _is_plain(match, day - written)):
                    found.append((not is_limit, bool(match["word"]), match.start(), day))
    return min(found)[-1] if found else None


def _is_plain(match: re.Match[str], ahead: timedelta) -> bool:
    """With no "by", 3.10. may be a section, and a month far ahead may be last year's."""
    has_year = match["year"] or match["named_year"]
    is_dated = not match["dotted"] or match.string.endswith("am ", 0, match.start())
    return bool(has_year) or (is_dated and ahead <= _SOON)


def _day(match: re.Match[str], written: date) -> date | None:
    if match["year"]:
        return date(int(match["year"]), int(match["iso_month"]), int(match["iso_day"]))
    if name := match["month_first"] or match["month_last"]:
        day, year = int(match["day_last"] or match["day_first"]), match["named_year"]
        return (
            date(int(year), _MONTHS[name], day) if year else _nearest(_MONTHS[name], day, written)
        )
    if match["dotted"]:
        return _nearest(int(match["dotted"]), int(match["left"]), written)
    if match["cjk_month"]:
        return _nearest(int(match["cjk_month"]), int(match["cjk_day"]), written)
    if match["right"]:
        return _either_order(int(match["left"]), int(match["right"]), written)
    last = calendar.monthrange(written.year, written.month)[1]
    if match["ordinal"]:
        day = int(match["ordinal"])
        return (written + timedelta(last - written.day + 1) * (day < written.day)).replace(day=day)
    if match["period"]:
        ahead = {"day": 0, "week": (4 - written.weekday()) % 7, "month": last - written.day}
        return written + timedelta(ahead[match["period"]])
    if match["word"] in _WEEKDAYS:
        ahead_by = _WEEKDAYS[match["word"]] - written.weekday()
        return written + timedelta(ahead_by + 7 if match["next"] or ahead_by <= 0 else ahead_by)
    return written + timedelta(1 if match["cjk_tomorrow"] else _DAYS_AHEAD[match["word"]])


def _nearest(month: int, day: int, written: date) -> date:
    found = date(written.year, month, day)
    return found.replace(year=written.year + 1) if written - found > _HALF_YEAR else found


def _either_order(left: int, right: int, written: date) -> date | None:
    """3/4 is in March or in April. It counts only if just one of the two is soon."""
    readings = set()
    for month, day in ((left, right), (right, left)):
        with suppress(ValueError):
            readings.add(_nearest(month, day, written))
    soon = [one for one in readings if timedelta(0) <= one - written <= _SOON]
    return soon[0] if len(soon) == 1 else None

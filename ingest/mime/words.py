"""The author's own words: the start of a message without quotes, forwards and signature.

This is for snippets and kinds, where a lost line costs little. It is not for readers.
"""

import re

_WINDOW = 6_000
_SNIPPET_CHARS = 200

_WROTE = (
    "wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał\\S*"
    "|kirjoitti|написал\\S*|пишет|写道|寫道|작성"
)
_ATTRIBUTION = re.compile(rf"(?:{_WROTE})[^:：\n]{{0,100}}[:：]$|@\S+>:$", re.IGNORECASE)
_DATED = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den) .{0,30}\d")
_RULE = re.compile(
    r"-{2,}+ ?(?:original|forward|urspr|weitergel|message (?:d'origine|transf)|mensa[jg]e"
    r"|messaggio|oorspr|doorgest|исходное|пересылаемое|原始|转发|転送)"
    r"|(?:begin forwarded message|anfang der weitergeleiteten|début du message)"
    r"|(?:sent from my|get outlook for|von meinem \w+ gesendet|envoyé de mon|enviado desde mi) "
    r"|-- ?$|_{20}",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"\*?(?:From|Von|De|Da|Van|От|发件人|差出人|Sent|Gesendet|Envoyé|Enviado|Date|Datum|To|An|À|Para"
    r"|cc|Cc|Subject|Betreff|Objet|Asunto|Кому|收件人|发送时间|宛先) ?[:：]"
)
# Lotus Notes opens a quote with the writer's name and a time.
_NOTES_TIME = re.compile(r"\d\d/\d\d/\d{2,4} \d\d:\d\d(?::\d\d)?(?: [AP]M)?$")
_NOISE = re.compile(r"[(<\[]?(?:https?://|mailto:|cid:)\S+|\[image:[^\]\n]{0,100}\]|[-=_*~#|]{3,}")


def own_words(text: str) -> str:
    lines = [line.strip() for line in text[:_WINDOW].split("\n", 200)[:200]]
    kept: list[str] = []
    for at, line in enumerate(lines):
        if not line or line[0] == ">":
            continue
        if _RULE.match(line):
            break
        if ":" in line or "：" in line:
            below = [each for each in lines[at + 1 : at + 6] if each]
            if _FIELD.match(line) and any(map(_FIELD.match, below[:2])):
                break
            if (
                line[-1] in "M0123456789"
                and _NOTES_TIME.search(line)
                and any(map(_FIELD.match, below))
            ):
                if kept and line[0].isdigit():
                    kept.pop()
                break
            if line[-1] in ":：" and _ATTRIBUTION.search(line[-200:]):
                if kept and _DATED.match(kept[-1]) and not _DATED.match(line):
                    kept.pop()
                if below and below[0][0] != ">" and kept:
                    break
                continue
        kept.append(line)
    return "\n".join(kept)


def snippet_of(words: str) -> str:
    text = " ".join(_NOISE.sub(" ", words[:3000]).split(None, 120)[:120] or words.split()[:1])
    if len(text) <= _SNIPPET_CHARS:
        return text
    space = text.rfind(" ", _SNIPPET_CHARS - 30, _SNIPPET_CHARS)
    return text[: space if space > 0 else _SNIPPET_CHARS - 1] + "…"

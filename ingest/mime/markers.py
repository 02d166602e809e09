"""The lines with which mail programs introduce earlier mail, in the main languages."""

import re
from collections.abc import Sequence

MAX_MARKER = 400
"""No pattern here sees more characters of a line than this, which keeps the time linear."""

_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|ha escrit|schreef|skrev"
    r"|skrifaði|kirjoitti|napisał\w?|pisze|napsal\w?|napísal\w?|írta|a scris|yazdı|menulis"
    r"|đã viết|написал\w?|пишет|написа[вл]?|пише|έγραψε|כתב\w?|كتب\w?|نوشت)\b"
    r"|写道|寫道|書きました|のメール|のメッセージ|작성|เขียนว่า|ने लिखा",
    re.I,
)
_OPENING_WORDS = (
    r"on|am|le|el|il|em|op|den|på|dne|dňa|dnia|w dniu|in data|il giorno|pe|în|pada|vào|στις"
    r"|no dia|בתאריך|في|در|เมื่อ"
)
_OPENER = f"{_OPENING_WORDS}|at"
# "At" is left out here, because it opens too many sentences about a time of day.
_OPENS_LIKE_ATTRIBUTION = re.compile(rf"(?![a-z])(?i:{_OPENING_WORDS}) .{{0,30}}\d")
_OPENS_WITH_DATE = re.compile(
    rf"(?:(?:{_OPENER}) (?:[^\s\d]+ ){{0,3}}|[在於]\s?"
    r"|(?:[^\s\d]{2,12}[.,] |\w{2,4} ){0,2})\d",
    re.I,
)
_OPENS_WITH_WORD = re.compile(rf"(?:{_OPENER}) ", re.I)
_TIME = re.compile(r"(?<![\d.])\d{1,2}[:.h]\d\d(?![\d]|\.\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d/\d\d?/\d\d|\d\.\d\d?\.\d\d")
_ADDRESS = re.compile(r"\w@\w")
_ENDS_WITH_ADDRESS = re.compile(r"@[\w.-]+ ?[>)\]]* ?[:：]$")
_ENDS_AFTER_TIME_OR_ADDRESS = re.compile(r"\d:\d\d.{0,150}:$|@\S+>:$")
_SENTENCE_END = re.compile(r"(?:[^\W\d]{6}\.|[!?。])$")

_ORIGINAL = re.compile(
    r"[-_=]{2,} ?(?:original (?:message|e?-?mail)|reply message|ursprüngliche nachricht"
    r"|original-?nachricht|message d['’]origine|mail original|mensaje original|mensagem original"
    r"|messaggio originale|oorspronkelijk bericht|origineel bericht"
    r"|oprindelig (?:besked|meddelelse)"
    r"|opprinnelig melding|ursprungligt meddelande|originalmeddelande|alkuperäinen viesti"
    r"|wiadomość oryginalna|oryginalna wiadomość|původní (?:zpráva|e-mail)|eredeti üzenet"
    r"|исходное сообщение|orijinal mesaj|原始邮件|原始郵件|元のメッセージ|원본 메시지) ?[-_=]{2,}",
    re.I,
)
_FORWARD = re.compile(
    r"[-_= ]*(?:(?:begin |start of )?forwarded (?:message|e?-?mail)(?: from .*)?"
    r"|forwarded by .*|(?:anfang der )?weitergeleiteten? nachricht"
    r"|(?:début du )?message (?:transféré|réexpédié)|(?:inicio del )?mensaje reenviado"
    r"|(?:início da )?mensagem (?:re)?encaminhada|(?:inizio )?messaggio inoltrato"
    r"|(?:begin )?doorgestuurd bericht|vidarebefordrat (?:meddelande|brev|mejl)"
    r"|videresendt (?:besked|meddelelse|melding|mail|e-post)|välitetty viesti"
    r"|(?:początek )?przekaz\w+ wiadomoś\w+|wiadomość przekazana dalej|přeposlaná zpráva"
    r"|(?:начало )?пере(?:сылаем|адресованн|сланн)\w+ сообщени\w|[iİ]letilen (?:ileti|mesaj)"
    r"|转发的?邮件\w{0,2}|轉寄的?郵件|転送(?:された)?メッセージ|전달된 메[시일]지?)[-_=:： ]*",
    re.I,
)
_RULED_START = re.compile(r"-{2,}+ ?(?:original|forward|urspr)", re.I)
_FORWARD_SUBJECT = re.compile(
    r"\s*(?:\[[^\]]*\]\s*)?(?:fwd?|wg|tr|rv|enc|i|doorst|vb|vl|pd|转发|轉寄|転送|전달)\s?[:：]",
    re.I,
)
_POINTS_BELOW = re.compile(
    r"\bfyi\b|\bforward(?:ing|ed)\b|\bin-?line\b|\bin (?:red|blue|green|bold|caps)\b"
    r"|\b(?:see|answers?|repl(?:y|ies)|responses?|comments?|e?-?mails?|messages?|thread|notes?)"
    r" (?:\w+ ){0,2}below\b|\bsiehe unten\b|\bci-dessous\b|\b(?:ver|más) abajo\b|\bvedi sotto\b"
    r"|\bzie hieronder\b|\bсм\. ниже\b",
    re.I,
)

_FIELDS = {
    "from": "from|von|de|da|van|fra|från|od|от|від|lähettäjä|feladó|kimden|από|de la|מאת|من"
    "|发件人|寄件者|差出人|보낸 사람|보낸사람",
    "date": "sent|date|gesendet|datum|envoyé|envoyé le|message du|enviado|enviado el|enviada"
    "|enviada em|fecha|data|inviato|verzonden|sendt|dato|skickat|wysłano|odesláno|отправлено|дата"
    "|надіслано|lähetetty|elküldve|gönderildi|tarih|trimis|נשלח|تاريخ الإرسال|发送时间|日期|时间"
    "|寄件日期|送信日時|日付|보낸 날짜|날짜",
    "to": "to|an|à|a|pour|para|aan|til|till|do|komu|кому|vastaanottaja|címzett|kime|către|אל|إلى"
    "|收件人|收件者|宛先|받는 사람|받는사람",
    "subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|emne|ämne|temat"
    "|předmět|тема|aihe|tárgy|konu|subiect|נושא|الموضوع|主题|主旨|件名|제목",
    "other": "cc|bcc|reply-to|importance|copie à|kopie|kopia|копия|抄送",
}
_FIELD_OF = {word: field for field, words in _FIELDS.items() for word in words.split("|")}
_LABEL = re.compile(r"\*?([^:：*]{1,20})\*? ?[:：]")
_RULE = re.compile(r"[-_=*—]{3,}")
_FOOTER = re.compile(r"--$|_{20,}$|-{20,}$|\[\[alternative |sent from my ", re.I)
SIGNATURE = re.compile(
    r"--$|_{20}|Sent from my |Get Outlook for |Von meinem \w+ gesendet|Envoyé de mon "
    r"|Enviado desde mi "
)


def is_forward(line: str) -> bool:
    framed = line.startswith(("--", "__", "==")) or line.endswith((":", "："))
    return framed and _FORWARD.fullmatch(line) is not None


def is_forward_subject(subject: str) -> bool:
    return _FORWARD_SUBJECT.match(subject[:MAX_MARKER]) is not None


def is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None


def opens_footer(line: str) -> bool:
    return _FOOTER.match(line) is not None


def announces_copy(line: str) -> bool:
    """Such as "-----Original Message-----" or "Begin forwarded message:"."""
    line = line[:MAX_MARKER]
    return bool(_RULED_START.match(line) or _ORIGINAL.match(line)) or is_forward(line)


def opens_like_attribution(line: str) -> bool:
    """Such as "On 3 May". With `ends_like_attribution`, a looser `dated_attribution`."""
    return _OPENS_LIKE_ATTRIBUTION.match(line) is not None


def ends_like_attribution(line: str) -> bool:
    return _ENDS_AFTER_TIME_OR_ADDRESS.search(line[-200:]) is not None or says_wrote(line[-110:])


def points_below(text: str) -> bool:
    """Whether the author sends the reader to what follows, as in "my answers are in red"."""
    return _POINTS_BELOW.search(text) is not None


def says_wrote(line: str) -> bool:
    return line.endswith((":", "：")) and _WROTE.search(line) is not None


def opens_headers(lines: Sequence[str], at: int) -> bool:
    """Whether an Outlook-style copy of a mail's headers starts at this line."""
    if _ORIGINAL.fullmatch(lines[at]):
        return True
    if not header_field(lines[at]):
        return False
    fields: dict[str, str] = {}
    strays = 0
    for line in lines[at : at + 12]:
        if field := header_field(line):
            fields.setdefault(field, line)
        elif line and (strays := strays + 1) > 2:
            break
    if "from" not in fields or len(fields.keys() - {"other"}) < 3:
        return False
    # A ticket or a parcel has From, To and Date too, but neither an address nor a subject.
    return "subject" in fields or _ADDRESS.search(fields["from"]) is not None


def dated_attribution(lines: Sequence[str], end: int) -> int | None:
    """Where the "On <date>, <name> wrote:" that ends at this line starts. It may be wrapped."""
    if not lines[end].endswith((":", "：", "wrote", "---")):
        return None
    for start in range(end, max(end - 3, -1), -1):
        first = lines[start].strip("- ") or lines[start]
        if not first or (start < end and _SENTENCE_END.search(first)):
            return None
        if not (_OPENS_WITH_DATE.match(first) and _YEAR.search(first)):
            continue
        if start < end and not (_OPENS_WITH_WORD.match(first) or _TIME.search(first)):
            continue
        text = " ".join(lines[start : end + 1])
        timed = _TIME.search(text)
        if _WROTE.search(text) and (timed or _ADDRESS.search(text)):
            return start
        if timed and _ENDS_WITH_ADDRESS.search(text):
            return start
    return None


def is_short_attribution(line: str) -> bool:
    """Such as "Ann Lee wrote:". Prose says that too, so it counts only above a marked quote."""
    if not says_wrote(line):
        return False
    if _OPENS_WITH_DATE.match(line) and _YEAR.search(line):
        return True
    verb = _WROTE.search(line)
    name = line[: verb.start()] if verb else ""
    return len(name.split()) <= 5 and not re.search(r"[!?]|\w{3}\. ", name)


def header_field(line: str) -> str | None:
    """Which header a line copies, such as "from" for "Von: Ann"."""
    label = _LABEL.match(line)
    return _FIELD_OF.get(label[1].strip().lower()) if label else None

"""The lines with which mail programs introduce earlier mail, in the main languages."""

import re
from collections.abc import Sequence
from itertools import takewhile

MAX_MARKER = 400
"""No pattern here sees more characters of a line than this, which keeps the time linear."""

_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|ha escrit|schreef|skrev"
    r"|skrifaði|kirjoitti|napisał\w?|pisze|napsal\w?|napísal\w?|írta|a scris|yazdı|menulis"
    r"|đã viết|написал\w?|пишет|написа[вл]?|пише|έγραψε|כתב\w?|كتب\w?|نوشت"
    r"|geschreven|geschrieben|skriver|écrivait|scrisse|scriveva|escribio|va escriure|kirjoittaa"
    r"|kirjutas|rakstīja|rašė|napisao|napisala|je zapisal|написао|писал\w?|tulis|sumulat|লিখেছেন)\b"
    r"|wrote：|写了|書き込み|님이|写道|寫道|書きました|のメール|のメッセージ|작성|เขียนว่า|ने लिखा",
    re.I,
)
_OPENING_WORDS = (
    r"on|am|le|el|il|em|op|den|på|dne|dňa|dnia|w dniu|in data|il giorno|pe|în|pada|vào|στις"
    r"|no dia|a las|dana|v|ve|w|d\.|ons|tarih|ngày|בתאריך|في|در|เมื่อ"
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
    r"|message initial|message original|e-mail d['’]origine|original|original nachricht"
    r"|mensagem de origem|missatge original|mesaj original|pôvodná správa|izvorna poruka"
    r"|исходное письмо|оригінальне повідомлення|αρχικό μήνυμα|הודעה מקורית|الرسالة الأصلية"
    r"|回复的原邮件|オリジナルメッセージ|replied message|pesan asli|tin nhắn gốc"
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
    "|expéditeur|absender|mittente|remitente|afzender|nadawca|odesílatel|от кого|отправитель|dari"
    "|từ|จาก|saatja|nuo|送信者|發件人|寄件人"
    "|发件人|寄件者|差出人|보낸 사람|보낸사람",
    "date": "sent|date|gesendet|datum|envoyé|envoyé le|message du|enviado|enviado el|enviada"
    "|enviada em|fecha|data|inviato|verzonden|sendt|dato|skickat|wysłano|odesláno|отправлено|дата"
    "|надіслано|lähetetty|elküldve|gönderildi|tarih|trimis|נשלח|تاريخ الإرسال|发送时间|日期|时间"
    "|enviado em|enviados|enviado a|envoyé à|inviata|wysłane|data wysłania|poslano|dátum|odoslané"
    "|päivämäärä|päiväys|ημερομηνία|στάλθηκε|תאריך|التاريخ|dikirim|tanggal|đã gửi|ngày|ส่ง|日時"
    "|發送時間|傳送時間|sent on"
    "|寄件日期|送信日時|日付|보낸 날짜|날짜",
    "to": "to|an|à|a|pour|para|aan|til|till|do|komu|кому|vastaanottaja|címzett|kime|către|אל|إلى"
    "|destinataire|destinatario|empfänger|adresat|προς|kepada|đến|tới|ถึง|pre|za"
    "|收件人|收件者|宛先|받는 사람|받는사람",
    "subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|emne|ämne|temat"
    "|předmět|тема|aihe|tárgy|konu|subiect|נושא|الموضوع|主题|主旨|件名|제목"
    "|predmet|assumpte|θέμα|perihal|subjek|chủ đề|เรื่อง|主題|標題|teema|tema",
    "other": "cc|bcc|reply-to|importance|copie à|kopie|kopia|копия|抄送",
}
_FIELD_OF = {word: field for field, words in _FIELDS.items() for word in words.split("|")}
_LABEL = re.compile(r"\*{0,2}([^:：*]{1,20})\*{0,2} ?[:：]")
_BRACKETED_ADDRESS = re.compile(
    r"[<\[(] ?(?:mailto:)?[^\s@<>]+@[^\s@<>]+(?: ?<mailto:\S+)? ?[>\])]"
)
_CITING = re.compile(
    r"(?:quoting|zitat von|citando|citeren|citerar|siterer|selon|cytowanie|цитирую|citát) \S", re.I
)
_TITLED_RULE = re.compile(r"[-_=]{3,} ?[^-_=]{2,40} ?[-_=]{3,}")
_SHORT_DATE_AND_TIME = r"\d\d?/\d\d?/\d{2,4},? (?:at )?\d\d?:\d\d(?::\d\d)? ?(?:[AP]M)?"
_GROUPWISE = re.compile(rf">>> .{{3,100}} {_SHORT_DATE_AND_TIME} >>>")
_NOTES_TIME = re.compile(rf"(?:^| ){_SHORT_DATE_AND_TIME}(?: [A-Z]{{3}})?$")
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


def opens_unmarked_copy(line: str) -> bool:
    """Such as GroupWise's ">>> Ann Lee 03/04/26 10:15 AM >>>", whose marks are not a quote's."""
    return line.endswith(">>>") and _GROUPWISE.fullmatch(line) is not None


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
    if _TITLED_RULE.fullmatch(lines[at]) or is_rule(lines[at]):
        return _are_foreign_headers([line for line in lines[at + 1 : at + 8] if line][:5])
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


def _are_foreign_headers(lines: Sequence[str]) -> bool:
    """Under a rule, headers in a language that is not known here show by their values."""
    fields = list(takewhile(_LABEL.match, lines))
    return (
        len(fields) >= 4
        and not any(map(header_field, fields))
        and bool(_BRACKETED_ADDRESS.search(fields[0]))
        and any(_YEAR.search(line) and _TIME.search(line) for line in fields[1:3])
    )


def notes_headers(lines: Sequence[str], at: int) -> int | None:
    """Lotus Notes writes no From: a name and a time stand above To, cc and Subject."""
    if not _NOTES_TIME.search(lines[at][-40:]):
        return None
    fields = {header_field(line) for line in [line for line in lines[at + 1 : at + 12] if line][:6]}
    if not {"to", "subject"} <= fields or "from" in fields:
        return None
    has_name_above = at and lines[at][0].isdigit() and 0 < len(lines[at - 1]) < 60
    return at - 1 if has_name_above else at


def named_attribution(lines: Sequence[str], end: int) -> int | None:
    """Where the "Ann <ann@host> wrote on <date>:" that ends at this line starts."""
    if not lines[end].endswith((":", "：")):
        return None
    for start in range(end, max(end - 2, -1), -1):
        text = " ".join(lines[start : end + 1])
        address = _BRACKETED_ADDRESS.search(text)
        name = text[: address.start()] if address else ""
        if not lines[start] or len(name.split()) > 6 or re.search(r"[!?,]$|\w{4}\. ", name):
            return None
        if (
            name
            and address
            and (_CITING.match(text) or _WROTE.match(text[address.end() :].lstrip()))
        ):
            return start
    return None


def stamped_attribution(lines: Sequence[str], end: int) -> int | None:
    """In any language, above a marked quote: a line or two with a date, and a time or address."""
    for start in range(end, max(end - 2, -1), -1):
        text = " ".join(lines[start : end + 1])
        if not lines[start] or (start < end and _SENTENCE_END.search(lines[start])):
            return None
        is_closed = text.endswith((":", "：", ">")) or bool(re.search(r"GMT[+-]\d", text))
        is_dated = _YEAR.search(lines[start]) and (_TIME.search(text) or _ADDRESS.search(text))
        if is_closed and is_dated and (_ADDRESS.search(text) or _OPENS_WITH_DATE.match(text)):
            return start
    return None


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
    if _CITING.match(line) and line.endswith(":") and len(line.split()) <= 7:
        return True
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

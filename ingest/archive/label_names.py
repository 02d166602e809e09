"""Gmail's own labels as Takeout spells them in the account's language."""

import re
import unicodedata
from functools import lru_cache

_IDS = "INBOX UNREAD SENT DRAFT STARRED IMPORTANT SPAM TRASH CHAT".split()
_CATEGORIES = ("PERSONAL", "SOCIAL", "PROMOTIONS", "UPDATES", "FORUMS")
NO_LABEL = "-"
"""Opened and Archived, which the API shows by the absence of UNREAD and INBOX."""

# For each language: the labels of _IDS, then those that mean NO_LABEL; the word for "category";
# the names of _CATEGORIES. A bar separates spellings.
_SPELLINGS = {
    "en": (
        "Inbox, Unread, Sent|Sent Mail, Drafts|Draft, Starred, Important, Spam, Trash|Bin, "
        "Chat|Chats, Opened|Archived",
        "Category",
        "Personal|Primary, Social, Promotions, Updates, Forums",
    ),
    "de": (
        "Posteingang, Ungelesen, Gesendet, Entwürfe|Entwurf, Markiert, Wichtig, Spam, Papierkorb, "
        "Chat, Geöffnet|Archiviert",
        "Kategorie",
        "Persönlich|Privat|Allgemein, Soziale Netzwerke|Sozial, Werbung, "
        "Neuigkeiten|Benachrichtigungen|Updates, Foren",
    ),
    "fr": (
        "Boîte de réception, Non lus|Non lu, Envoyé|Envoyés|Messages envoyés, "
        "Brouillons|Brouillon, Favoris|Suivis|Messages suivis, Important|Importants, Spam, "
        "Corbeille, Chat|Tchat, Ouvert|Ouverts|Archivé|Archivés|Messages archivés",
        "Catégorie",
        "E-mails personnels|Personnel|Principale, Réseaux sociaux, Promotions, "
        "Mises à jour|Notifications, Forums",
    ),
    "es": (
        "Recibidos|Bandeja de entrada, No leídos|No leído, Enviados|Enviado, Borradores|Borrador, "
        "Destacados|Destacado, Importante|Importantes, Spam, Papelera, Chat, "
        "Abierto|Abiertos|Archivado|Archivados",
        "Categoría",
        "Personal|Principal, Social, Promociones, Notificaciones|Actualizaciones, Foros",
    ),
    "pt": (
        "Caixa de entrada, Não lida|Não lidas|Não lido|Não lidos, Enviados|Enviado|Enviadas, "
        "Rascunhos|Rascunho, Com estrela, Importante, Spam, Lixeira|Lixo, Chat|Bate-papo, "
        "Aberto|Abertos|Aberta|Abertas|Arquivado|Arquivados|Arquivada|Arquivadas",
        "Categoria",
        "Pessoal|Pessoais|Principal, Social|Redes sociais, Promoções, Atualizações, Fóruns",
    ),
    "it": (
        "Posta in arrivo, Da leggere|Non letti|Non letto, Inviati|Inviato|Posta inviata, "
        "Bozze|Bozza, Speciali, Importante|Importanti, Spam, Cestino, Chat, "
        "Aperto|Aperti|Archiviato|Archiviati",
        "Categoria",
        "Personale|Personali|Principale, Social, Promozioni, Aggiornamenti, Forum",
    ),
    "nl": (
        "Inbox|Postvak IN, Ongelezen, Verzonden, Concepten|Concept, Met ster, Belangrijk, Spam, "
        "Prullenbak, Chat, Geopend|Gearchiveerd",
        "Categorie",
        "Persoonlijk|Primair, Sociaal, Reclame|Promoties, Updates, Forums",
    ),
    "pl": (
        "Odebrane, Nieprzeczytane, Wysłane, Wersje robocze, Oznaczone gwiazdką, Ważne, Spam, "
        "Kosz, Czat, Otwarte|Zarchiwizowane",
        "Kategoria",
        "Osobiste|Główne, Społeczności, Oferty, Powiadomienia, Fora",
    ),
    "sv": (
        "Inkorgen|Inkorg, Olästa|Oläst, Skickat|Skickade, Utkast, Stjärnmärkt|Stjärnmärkta, "
        "Viktigt, Skräppost, Papperskorgen|Papperskorg, Chatt, Öppnat|Öppnade|Arkiverat|Arkiverade",
        "Kategori",
        "Personligt|Primär, Socialt, Kampanjer, Uppdateringar, Forum",
    ),
    "no": (
        "Innboks|Innboksen, Ulest|Uleste, Sendt, Utkast, Stjernemerket, Viktig, Søppelpost, "
        "Papirkurv|Papirkurven, Chat, Åpnet|Arkivert",
        "Kategori",
        "Personlig|Primær, Sosialt, Reklame, Oppdateringer, Forumer|Fora",
    ),
    "da": (
        "Indbakke, Ulæst|Ulæste, Sendt, Kladder|Kladde, Stjernemarkeret, Vigtig|Vigtigt, Spam, "
        "Papirkurv, Chat, Åbnet|Arkiveret",
        "Kategori",
        "Personligt|Primær, Sociale netværk, Promoveringer, Opdateringer, Fora",
    ),
    "ru": (
        "Входящие, Непрочитанные, Отправленные, Черновики, Помеченные, Важные|Важное, Спам, "
        "Корзина, Чат, Открытые|Прочитанные|Архивированные|В архиве",
        "Категория",
        "Личные|Несортированные, Соцсети, Промоакции, Оповещения, Форумы",
    ),
    "ja": (
        "受信トレイ, 未読, 送信済み, 下書き, スター付き, 重要, 迷惑メール, ゴミ箱, チャット, "
        "開封済み|アーカイブ済み",
        "カテゴリ",
        "個人|メイン, ソーシャル, プロモーション, 新着, フォーラム",
    ),
    "zh": (
        "收件箱|收件匣, 未读|未讀取|未讀, 已发送|已发邮件|寄件備份, 草稿, 已加星标|已加星號, "
        "重要|重要邮件|重要郵件, 垃圾邮件|垃圾郵件, 已删除邮件|回收站|垃圾桶, 聊天|即時通訊, "
        "已打开|已归档|已開啟|已封存",
        "类别|類別",
        "个人|個人, 社交|社群網路, 推广|促銷內容, 动态|最新快訊, 论坛|論壇",
    ),
    "ko": (
        "받은편지함, 읽지 않음, 보낸편지함, 임시보관함, 별표편지함, 중요|중요편지함, 스팸함, "
        "휴지통, 채팅, 열림|보관됨|보관처리됨",
        "카테고리",
        "개인|기본, 소셜, 프로모션, 업데이트, 포럼",
    ),
}
_OTHER_FOLDERS = {
    "SENT": "Sent Items|Sent Messages|Gesendete Elemente|Gesendete Objekte|Éléments envoyés",
    "TRASH": "Deleted Items|Deleted Messages|Gelöschte Elemente|Éléments supprimés",
    "SPAM": "Junk|Junk Email|Junk Mail|Bulk Mail",
    "DRAFT": "Unsent Messages|Outbox|Templates|Postausgang",
    NO_LABEL: "All Mail|Archive|Archives|Archiv|Archivo|Archivio|Archief|Alle Nachrichten"
    "|Tous les messages|Todos|Tutti i messaggi|Alle e-mail|Вся почта|すべてのメール|所有邮件",
}


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """Without case, spaces or the punctuation that varies: `Kategorie: "Foren"`."""
    return re.sub(r"""[\s:"'„“”«»「」_-]""", "", unicodedata.normalize("NFKC", name).casefold())


def _vocabulary(labels: str, category: str, categories: str) -> dict[str, str]:
    ids = {
        spelling(name): label
        for label, names in zip([*_IDS, NO_LABEL], labels.split(", "), strict=True)
        for name in names.split("|")
    }
    for label, names in zip(_CATEGORIES, categories.split(", "), strict=True):
        for name in names.split("|"):
            for word in category.split("|"):
                ids[spelling(word + name)] = ids[spelling(name + word)] = f"CATEGORY_{label}"
    return ids


LANGUAGES = {language: _vocabulary(*names) for language, names in _SPELLINGS.items()}
_FOLDERS = {name: label for ids in LANGUAGES.values() for name, label in ids.items()} | {
    spelling(name): label for label, names in _OTHER_FOLDERS.items() for name in names.split("|")
}


ROLES = {name.lower(): name for name in _IDS} | {"drafts": "DRAFT", "archived": NO_LABEL}
"""What a user can say that a label stands for."""


def folder_role(name: str) -> str:
    """The system label that a folder of this name stands for in any language, or ""."""
    return _FOLDERS.get(spelling(name), "")

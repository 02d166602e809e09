"""Settings, from the environment, then .env, then config.toml in the data folder."""

import json
import re
import socket
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from index.errors import Invalid
from mailpane.environment import ENV_FILE, PREFIX, default_home
from workers.options import NodeOptions

CONFIG_FILE = "config.toml"

_NOT_UTF8 = f"The {ENV_FILE} file in this folder is not UTF-8. Save it as UTF-8."


def _url(example: str, *schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        wrong = ValueError(f"should be a URL such as {example}")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise wrong from None
        on_the_web = parts.scheme in ("http", "https")
        if (
            parts.scheme.partition("+")[0] not in schemes
            or "://" not in url
            or port == 0
            or (on_the_web and (not parts.hostname or parts.query or parts.fragment or " " in url))
        ):
            raise wrong
        return url.rstrip("/") if on_the_web else url

    return AfterValidator(check)


def _pubsub_name(kind: str) -> AfterValidator:
    def check(name: str) -> str:
        parts = name.split("/")
        if len(parts) != 4 or parts[::2] != ["projects", kind] or not all(parts):
            raise ValueError(f"should have the form projects/PROJECT/{kind}/NAME")
        return name

    return AfterValidator(check)


def _names(listed: Any) -> Any:
    names = re.split(r"[\s,;]+", listed) if isinstance(listed, str) else listed
    if not isinstance(names, list | tuple):
        return names
    return tuple(filter(None, (str(name).strip("\"'[] ").lower() for name in names)))


def _rates(rates: str) -> str:
    # Not checked with `limits` itself, which every command would then have to import.
    rate = r"\s*[1-9]\d*\s*(/|per)\s*([1-9]\d*\s*)?(second|minute|hour|day)s?\s*"
    if not re.fullmatch(rf"off|{rate}([;,]{rate})*", rates.lower()):
        raise ValueError("should be `off`, or limits such as 50/second;1200/minute")
    return rates.lower()


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)]
WebUrl = Annotated[str, _url("https://mail.example.com", "http", "https")]
RedisUrl = Annotated[str, _url("redis://localhost:6379/0", "redis", "rediss", "unix")]
DatabaseUrl = Annotated[str, _url("sqlite:////data/state.db", "sqlite", "postgresql", "postgres")]
FullPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
]


class Settings(BaseSettings):
    """A field's `title` words its default for the reference page, where the value would not."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=ENV_FILE,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
    )

    home: FullPath = Field(default_factory=default_home, title="the platform's data folder")
    """The folder that holds all data. Its mode is set to 0700."""
    public_url: WebUrl | None = Field(None, title="the listening address")
    """The base of links and of the OAuth redirect."""
    secret_key: str | None = Field(None, min_length=16, repr=False, title="generated in `HOME`")
    """At least 16 characters. It encrypts grants and signs links, so a new one means linking each
    account again."""
    google_client_id: str | None = None
    """The OAuth client that links accounts."""
    google_client_secret: str | None = Field(None, repr=False)
    """That client's secret."""
    google_client_file: FullPath | None = None
    """The JSON file that Google's console gives, in place of the id and the secret."""
    google_api_url: WebUrl = NodeOptions.google_api_url
    """The root of every Gmail call."""
    google_issuer_url: WebUrl = NodeOptions.google_issuer_url
    """Its OpenID discovery document gives the sign-in, token, revocation and key URLs."""
    pubsub_topic: Annotated[str, _pubsub_name("topics")] | None = Field(None, title="poll only")
    """`projects/PROJECT/topics/NAME`. With it, Gmail watches start and renew by themselves."""
    pubsub_subscription: Annotated[str, _pubsub_name("subscriptions")] | None = None
    """`projects/PROJECT/subscriptions/NAME`, for streaming pull on a host with no public URL."""
    push_audience: str | None = Field(None, title="HTTP push is refused")
    """The audience that a push's token must carry."""
    push_service_account: str | None = Field(None, title="HTTP push is refused")
    """The service account that a push's token must name."""
    poll_seconds: float | None = Field(None, gt=0, title="30; 300 under a live watch")
    """How often a server is asked for changes. A set value always holds."""
    backfill_days: int = Field(NodeOptions.backfill_days, ge=0, le=36_500)
    """Days of Gmail's mail kept beyond the inbox and drafts. 0 is everything, as for IMAP."""
    quota_units_per_minute: int = Field(NodeOptions.quota_units_per_minute, gt=0)
    """Gmail quota units that one inbox may spend in a minute."""
    quota_prices: Annotated[dict[str, NonNegativeInt], NoDecode] = Field({}, title="Google's")
    """Units per call, where your Google project's differ, as JSON: `{"messages.get": 5}`."""
    download_mb_per_day: int = Field(NodeOptions.download_mb_per_day, ge=100)
    """Megabytes that one account may download in a day, of the 2,500 that Gmail allows all its
    apps together. The backfill stops at 60% of it, and new mail at 90%."""
    redis_url: RedisUrl | None = Field(None, repr=False, title="a queue in memory")
    """Redis, for the work queue and for rate limits that all nodes share."""
    database_url: DatabaseUrl | None = Field(None, repr=False, title="SQLite in `HOME`")
    """The state database. Nodes that name one `postgresql://` database form a cluster."""
    node_id: str = Field(default_factory=socket.gethostname, title="the host name")
    """This node's name: its own in the cluster, and the same after a restart."""
    worker_threads: int = Field(NodeOptions.worker_threads, ge=1, le=256)
    """Threads that sync inboxes and carry changes to Gmail."""
    node_url: WebUrl | None = Field(None, title="the listening address")
    """Where the other nodes reach this one."""
    lease_seconds: float = Field(NodeOptions.lease_seconds, ge=1)
    """How long a silent node keeps its users before the others take them."""
    snapshot_url: str | None = Field(None, repr=False, title="no snapshots")
    """A folder or object store that all nodes share, as an fsspec URL, for inbox snapshots."""
    snapshot_seconds: float = Field(NodeOptions.snapshot_seconds, gt=0)
    """How often an inbox that has changed is saved there."""
    project_quota_units_per_minute: int = Field(NodeOptions.project_quota_units_per_minute, gt=0)
    """Gmail quota units that all inboxes on all nodes may spend in a minute."""
    allowed_users: Names = Field((), title="nobody")
    """The addresses and `@domains` that may sign in with Google, separated by commas."""
    admins: Names = Field((), title="nobody")
    """The [admins](../operations/security.md#who-can-do-what), separated by commas."""
    rate_limit: Annotated[str, AfterValidator(_rates)] = "50/second;1200/minute"
    """Requests per key, or `off`."""
    undo_send_seconds: float = Field(NodeOptions.undo_send_seconds, ge=0, le=600)
    """How long a send from the composer waits, so that it can be undone."""
    webhook_allow_private: bool = False
    """Lets webhooks go to http and to private addresses."""
    imap_allow_private: bool = False
    """Lets users connect IMAP and SMTP servers at private addresses, on the web page."""
    ca_file: FullPath | None = None
    """A PEM file of further certificates to trust for IMAP and SMTP servers."""
    log_format: Annotated[Literal["json", "text"], BeforeValidator(str.lower)] | None = Field(
        None, title="`text` on a terminal, else `json`"
    )
    """The form of `serve`'s log."""
    pdf_font: FullPath | None = Field(None, title="Source Sans 3")
    """A TrueType or OpenType file, for the text that is written into PDFs."""
    pdf_certificate: FullPath | None = Field(None, title="generated, self-signed")
    """A PKCS #12 file with the certificate and key that seal signed PDFs."""
    pdf_certificate_password: str | None = Field(None, repr=False)
    """That file's password."""
    log_level: LogLevel | None = Field(None, title="`info` for `serve`, else `warning`")
    """`debug`, `info`, `warning` or `error`. `debug` adds the text of unexpected errors, which
    can quote mail."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        given = _filled(dotenv_settings()) | _filled(env_settings()) | init_settings()
        home = Path(given.get("home") or default_home()).expanduser()
        return (InitSettingsSource(settings_cls, _read_config(home / CONFIG_FILE) | given),)

    @field_validator("quota_prices", mode="before")
    @classmethod
    def _read_prices(cls, prices: Any) -> Any:
        try:
            return json.loads(prices) if isinstance(prices, str) else prices
        except ValueError:
            raise ValueError('should be JSON such as {"messages.get": 5}') from None

    @field_validator("quota_prices")
    @classmethod
    def _know_prices(cls, prices: dict[str, int]) -> dict[str, int]:
        if prices:
            from ingest.gmail.quota import PRICES

            if unknown := prices.keys() - PRICES.keys():
                raise ValueError(f"has no call {min(unknown)!r}; the calls are {', '.join(PRICES)}")
        return prices

    @model_validator(mode="after")
    def _complete_client(self) -> Self:
        if self.google_client_file and not (self.google_client_id or self.google_client_secret):
            self.google_client_id, self.google_client_secret = _read_client(self.google_client_file)
        if bool(self.google_client_id) != bool(self.google_client_secret):
            raise Invalid(f"Set both {PREFIX}GOOGLE_CLIENT_ID and {PREFIX}GOOGLE_CLIENT_SECRET.")
        return self

    def node_options(self, listening_url: str, secret_key: str) -> NodeOptions:
        options = {field.name: getattr(self, field.name) for field in fields(NodeOptions)}
        options["public_url"] = self.public_url or listening_url
        options["node_url"] = self.node_url or listening_url
        options["rate_limit"] = None if self.rate_limit == "off" else self.rate_limit
        options["secret_key"] = secret_key
        options["google_api_url"] += "/"
        return NodeOptions(**options)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name = PREFIX + str(error.errors()[0]["loc"][0]).upper()
        raise Invalid(f"The setting {name} is wrong: {reason_of(error)}.") from None
    except UnicodeDecodeError:
        raise Invalid(_NOT_UTF8) from None


def given_outside() -> dict[str, Any]:
    """What the environment and .env set, unchecked."""
    try:
        return _filled(DotEnvSettingsSource(Settings)()) | _filled(EnvSettingsSource(Settings)())
    except UnicodeDecodeError:
        raise Invalid(_NOT_UTF8) from None


def reason_of(error: ValidationError) -> str:
    """The value is left out, because it may be a secret."""
    return error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    trimmed = {k: v.strip() if isinstance(v, str) else v for k, v in values.items()}
    return {k: v for k, v in trimmed.items() if k in Settings.model_fields and v not in ("", None)}


def _read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise Invalid(f"{path} is not valid TOML: {error}") from None
    values = {k.lower().replace("-", "_").removeprefix("mailpane_"): v for k, v in written.items()}
    if unknown := values.keys() - (Settings.model_fields.keys() - {"home"}):
        raise Invalid(f"{path} sets {min(unknown)!r}, which is not a setting of that file.")
    return _filled(values)


def _read_client(path: Path) -> tuple[str, str]:
    setting = f"{PREFIX}GOOGLE_CLIENT_FILE"
    try:
        saved = json.loads(path.read_bytes())
        client = saved.get("installed") or saved["web"]
        return client["client_id"], client["client_secret"]
    except OSError as error:
        raise Invalid(f"{setting} names {path}, which cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Invalid(
            f"{setting} names {path}, which is not an OAuth client's JSON. Download that from "
            "the client's page in Google's console."
        ) from None

"""What the operator's lists of users and admins say of someone. They change only at a restart."""

from index.state.users import LOCAL_USER, User
from ingest.gmail.identity import Person
from workers.options import NodeOptions

_GOOGLES_OWN = ("gmail.com", "googlemail.com")


def is_managed(person: Person) -> bool:
    """Whether the address is surely theirs today. Anyone who once had an address elsewhere can
    keep a private Google account under it."""
    return bool(person.hosted_domain) or _domain(person.address) in _GOOGLES_OWN


def may_join(options: NodeOptions, person: Person) -> bool:
    if person.address in (*options.admins, *options.allowed_users):
        return True
    # An account in a secondary domain may name its organisation's primary one.
    domains = {_domain(person.address), person.hosted_domain} - {None}
    return is_managed(person) and all(_lists(options, domain) for domain in domains)


def why_not(options: NodeOptions, person: Person) -> str:
    refusal, domain = f"{person.address} may not use this server", _domain(person.address)
    if not _lists(options, domain):
        return f"{refusal}. Ask its operator to add you."
    kind = "a private Google account"
    if person.hosted_domain:
        kind = f"an account that {person.hosted_domain} manages"
    return (
        f"{refusal} from {kind}. Choose your {domain} work account, or ask the operator to list "
        "your address by name."
    )


def is_listed(options: NodeOptions, user: User) -> bool:
    """The lists do not apply to a user who has never signed in with Google."""
    if user.google_sign_in_at is None:
        return True
    if user.address is None:
        return False
    # Until someone's account is known, it is taken to be their domain's.
    hosted_domain = user.hosted_domain if user.google_sub else _domain(user.address)
    return may_join(options, Person(user.google_sub or "", user.address, hosted_domain))


def is_admin(options: NodeOptions, user: User) -> bool:
    name = user.id if user.google_sign_in_at is None else user.address
    return name == LOCAL_USER or name in options.admins


def _lists(options: NodeOptions, domain: str | None) -> bool:
    return domain in options.allowed_users or f"@{domain}" in options.allowed_users


def _domain(address: str) -> str:
    return address.rpartition("@")[2]

"""Who may use this server. The lists change only at a restart."""

from index.state.users import Users
from workers.options import NodeOptions


def may_join(options: NodeOptions, address: str) -> bool:
    domain = address.rpartition("@")[2]
    names = {address, domain, f"@{domain}"}
    return address in options.admins or not names.isdisjoint(options.allowed_users)


def unlisted(users: Users, options: NodeOptions) -> set[str]:
    """Those who have signed in with Google, and may no longer."""
    return {user_id for user_id in users.joined() if not may_join(options, user_id)}

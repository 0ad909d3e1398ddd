"""How an owner is written."""

NOBODY = "-"  # in a filter or a route: whatever has no owner


def owner_name(typed: str) -> str:
    """As it is stored. Handles know no case, and people leave out the `@`."""
    name = typed.strip().lower()
    return name if "@" in name or name in ("", NOBODY) else f"@{name}"


def goes_by(owner: str, name: str) -> bool:
    """Whether free text, such as "Platform", names an owner, such as `@acme/platform`."""
    return owner_name(name) in (owner, f"@{owner.rpartition('/')[2]}")

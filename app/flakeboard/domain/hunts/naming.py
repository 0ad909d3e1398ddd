"""How a person may name a test that has no pytest node id."""


def spellings(classname: str, name: str) -> set[str]:
    return {name, *(f"{classname}{separator}{name}" for separator in ("::", ".", "#", " "))}

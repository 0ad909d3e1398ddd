"""The one way that charts write markup, so that no text goes in unescaped."""

from markupsafe import Markup, escape


def element(tag: str, *children: str, **attributes: object) -> Markup:
    """`class_` is written as `class`, and `aria_label` as `aria-label`. An attribute of None is left out."""
    written = "".join(_attribute(name, value) for name, value in attributes.items() if value is not None)
    return Markup(f"<{tag}{written}>{''.join(map(escape, children))}</{tag}>")


def _attribute(name: str, value: object) -> str:
    text = escape(round(value, 2) if isinstance(value, float) else value)
    return f' {name.rstrip("_").replace("_", "-")}="{text}"'


def picture(label: str, *children: str, **attributes: object) -> Markup:
    return element("svg", *children, role="img", aria_label=label, **attributes)


def across(share: float) -> str:
    """A position or a width, as a share of the chart's width."""
    return f"{share * 100:.2f}%"

"""Failures that name files."""

import base64
from xml.sax.saxutils import escape

PNG = base64.b64decode(  # one pixel
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
ZIP = b"PK\x03\x04 and the rest of a trace"


def output_naming(*paths, around=""):
    lines = "".join(f"\n[[ATTACHMENT|{path}]]\n" for path in paths)
    return f"<system-out>{escape(around + lines + around)}</system-out>"


def report_naming(*paths, test="test_pay", result='<failure message="No total"/>', around=""):
    case = (
        f'<testcase classname="shop" name="{test}">{result}{output_naming(*paths, around=around)}</testcase>'
    )
    return f'<testsuite name="e2e">{case}</testsuite>'.encode()


def put(api, upload, path, content):
    return api.client.put(f"{api.path}/uploads/{upload}/attachments", params={"path": path}, content=content)


def attach(api, files, **parameters):
    """Stores a run in which test_pay fails with these files, and returns its receipt."""
    receipt = api.run(report_naming(*files), **parameters)
    for path, content in files.items():
        put(api, receipt["id"], path, content).raise_for_status()
    return receipt


def listed(api, test="test_pay"):
    """The attachments of each failure, latest upload first."""
    return [each["attachments"] for each in api.get(f"/tests/{api.tests()[test]['id']}/failures")["items"]]


def downloaded(api, test="test_pay"):
    return [
        {each["name"]: api.client.get(each["url"]).content for each in files} for files in listed(api, test)
    ]

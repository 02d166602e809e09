from index.errors import Refusal
from mailpane.client import Client
from mailpane.terminal import print_json, say


def run(fix: bool, as_json: bool) -> None:
    with Client("me") as client:
        result = client.request("POST", "services/doctor_fix" if fix else "services/doctor", {})
    checks = result["checks"]
    if as_json:
        print_json(result)
    else:
        for check in checks:
            say(f"{check['status']:<4}  {check['name']:<12}  {check['message']}")
            say(*(" " * 20 + line for line in check["detail"].splitlines()))
        if not fix and (fixable := [check["name"] for check in checks if check["fixable"]]):
            say("", f"`mailpane doctor --fix` can repair: {', '.join(fixable)}.")
    if failed := [check["name"] for check in checks if check["status"] == "fail"]:
        raise Refusal(f"These checks failed: {', '.join(failed)}.")

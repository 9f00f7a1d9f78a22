"""One HTTP POST, as a program, so that it is timed, capped and cancelled like any other call.

It reads {url, headers, body, direct} on stdin, and prints a line of {status, headers} and then the body.
"""

import json
import sys
from http.client import HTTPException
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request


def main() -> None:
    order = json.load(sys.stdin)
    # With no handler for redirects, none can take the key elsewhere.
    opener = OpenerDirector()
    for handler in (ProxyHandler({} if order["direct"] else None), HTTPHandler(), HTTPSHandler()):
        opener.add_handler(handler)
    try:
        with opener.open(Request(order["url"], json.dumps(order["body"]).encode(), order["headers"])) as response:
            headers = {name.lower(): value for name, value in response.headers.items()}
            print(json.dumps({"status": response.status, "headers": headers}), flush=True)
            while chunk := response.read(65536):
                sys.stdout.buffer.write(chunk)
    except (OSError, ValueError, HTTPException) as error:
        sys.exit(str(getattr(error, "reason", error)))


if __name__ == "__main__":
    main()

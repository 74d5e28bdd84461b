"""A connection to GitHub's API, for the server and the runner alike."""

import httpx

PUBLIC_API = "https://api.github.com"


def connect(api_url: str, token: str) -> httpx.Client:
    headers = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
        "User-Agent": "tickboard",
    }
    if token:
        headers["Authorization"] = f"Bearer {token}"
    # The usual authorities, and with them the system's and SSL_CERT_FILE's.
    trusted = httpx.create_ssl_context(trust_env=False)
    trusted.load_default_certs()
    return httpx.Client(base_url=api_url, headers=headers, timeout=10, verify=trusted)

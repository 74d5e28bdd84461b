"""Whose certificates Tickboard trusts, and what it says of the others."""

import ssl

import httpx


def trusted() -> ssl.SSLContext:
    """The usual authorities, and with them the system's and SSL_CERT_FILE's."""
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def distrust(error: BaseException | None) -> str:
    """If a certificate caused the error, why, and the way out. Otherwise ""."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "name your authority's certificate in SSL_CERT_FILE"
            return f"certificate is not trusted ({error.verify_message}); {advice}"
        error = error.__cause__ or error.__context__
    return ""

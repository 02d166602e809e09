"""The server's PAdES seal. Its key stays in the service, away from the process that parses PDFs."""

import asyncio
import hashlib
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.sign.signers import SimpleSigner

from index.errors import Unavailable
from workers.pdf.shapes import Unsealed

_YEARS = 20


class Seal:
    def __init__(self, bundle: bytes, password: str | None, now: float) -> None:
        """`bundle` is PKCS #12."""
        secret = password.encode() if password else None
        try:
            key, certificate, _ = pkcs12.load_key_and_certificates(bundle, secret)
        except ValueError:
            raise unusable("is not a PKCS #12 file, or its password is wrong") from None
        if key is None or certificate is None:
            raise unusable("needs both a certificate and its private key")
        start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        if not start.timestamp() <= now <= end.timestamp():
            raise unusable(f"is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}")
        self._signer = SimpleSigner.load_pkcs12_data(bundle, [], secret)
        self.reserved_bytes = len(bundle) + 4096

    def close(self, file: Unsealed) -> bytes:
        before, after = file.content[: file.start], file.content[file.end :]
        digest = hashlib.sha256(before + after).digest()
        signed = asyncio.run(self._signer.async_sign(digest, "sha256", use_pades=True))
        digits: bytes = signed.dump().hex().encode()
        assert len(digits) <= file.end - file.start - 2
        return b"".join([before, b"<", digits.ljust(file.end - file.start - 2, b"0"), b">", after])


def unusable(reason: str) -> Unavailable:
    return Unavailable(f"This server cannot sign: its MAILPANE_PDF_CERTIFICATE {reason}.")


def generate(host: str, now: float) -> bytes:
    """A self-signed certificate with its key, as PKCS #12."""
    key = rsa.generate_private_key(65537, 3072)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Mailpane at {host}"[:64])])
    start = datetime.fromtimestamp(now, UTC) - timedelta(days=1)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + timedelta(days=365 * _YEARS))
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )
    return pkcs12.serialize_key_and_certificates(
        b"Mailpane", key, certificate, None, serialization.NoEncryption()
    )

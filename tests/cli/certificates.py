"""A private authority, and servers that show its certificates."""

import ssl
import subprocess

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
TRUST = "--ca-file ca.pem"


def openssl(home, command):
    subprocess.run(["openssl", *command.split()], cwd=home, check=True, capture_output=True)


def make_authority(home, name):
    openssl(home, f"req -x509 {NEW_KEY} -subj /CN={name} -out {name}.pem -keyout {name}.key")


def signed_context(home, names="IP:127.0.0.1", days=1):
    """Leaves the authority in ca.pem. A certificate for 0 days ends as it begins."""
    make_authority(home, "ca")
    (home / "names").write_text(f"subjectAltName={names}\n")
    openssl(home, f"req {NEW_KEY} -subj /CN=server -out server.csr -keyout server.key")
    signing = f"-CA ca.pem -CAkey ca.key -set_serial 1 -days {days} -extfile names"
    openssl(home, f"x509 -req -in server.csr {signing} -out server.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(home / "server.pem", home / "server.key")
    return context

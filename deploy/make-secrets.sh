#!/bin/sh
# Makes passwords and a self-signed certificate beside this script. Arguments are more host names for the certificate.
set -eu
cd "$(dirname "$0")"
if [ -e .env ] || [ -e secrets ]; then
    echo "error: .env or secrets/ exists in $PWD; remove both to start again" >&2
    exit 1
fi

names=IP:127.0.0.1,DNS:localhost
for name in cleaning synthesis training generation evaluation evaluation.phrasemill.svc "$@"; do
    names="$names,DNS:$name"
done

# The outer folder keeps this machine's other users out. The inner one is mounted, for the containers' user to read.
umask 077
mkdir -p secrets/mounted
openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj /CN=phrasemill -addext "subjectAltName=$names" \
    -keyout secrets/mounted/tls.key -out secrets/mounted/tls.crt 2>secrets/openssl.log
printf '[scoring]\ntoken = "%s"\nservices = ["evaluation"]\n' "$(openssl rand -hex 32)" >secrets/mounted/tokens.toml
chmod -R a+rX secrets/mounted

cat >.env <<END
PHRASEMILL_TOKEN=$(openssl rand -hex 32)
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
PREFECT_API_AUTH_STRING=admin:$(openssl rand -hex 16)
POSTGRES_PASSWORD=$(openssl rand -hex 16)
AWS_ACCESS_KEY_ID=phrasemill
AWS_SECRET_ACCESS_KEY=$(openssl rand -hex 20)
END
echo "wrote $PWD/.env and $PWD/secrets" >&2

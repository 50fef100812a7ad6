#!/bin/sh
# Makes passwords and a self-signed certificate beside this script. Arguments are more host names for the certificate.
# With --renew as the first argument, it replaces the certificate and keeps the passwords and tokens.
set -eu
cd "$(dirname "$0")"
renew=
if [ "${1-}" = --renew ]; then
    renew=1
    shift
    if [ ! -e .env ]; then
        echo "error: there is no .env in $PWD; run this without --renew" >&2
        exit 1
    fi
elif [ -e .env ] || [ -e secrets ]; then
    echo "error: .env or secrets/ exists in $PWD; use --renew for a new certificate, or remove both" >&2
    exit 1
fi

names=IP:127.0.0.1,DNS:localhost
for name in cleaning synthesis training generation evaluation-jobs evaluation evaluation.phrasemill.svc "$@"; do
    names="$names,DNS:$name"
done

# The outer folder keeps this machine's other users out. The inner one is mounted, for the containers' user to read.
umask 077
mkdir -p secrets/mounted
openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj /CN=phrasemill -addext "subjectAltName=$names" \
    -keyout secrets/mounted/tls.key -out secrets/mounted/tls.crt 2>secrets/openssl.log
if [ "$renew" ]; then
    chmod a+r secrets/mounted/tls.key secrets/mounted/tls.crt
    echo "wrote $PWD/secrets/mounted/tls.crt; restart the servers, and give it to their callers" >&2
    exit
fi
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

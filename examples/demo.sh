#!/bin/sh
# Reviews a copy of examples/billing with the built-in checks. No model and no network.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/relook-demo.XXXXXX")
unset RELOOK_STORE RELOOK_CONFIG RELOOK_RUN
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# step EXPECTED_EXIT_CODE COMMAND...
step() {
    expected=$1 && shift
    printf '\n$ %s\n' "$*"
    "$@" </dev/null && code=0 || code=$?
    [ "$code" = "$expected" ] || { echo "the demo expected exit code $expected, not $code" >&2; exit 1; }
}

cp -R "$examples/billing/." "$scratch"
cd "$scratch"
git init --quiet --initial-branch main
git config user.name demo
git config user.email demo@example.com
relook init --cli checks >/dev/null
git add --all
git commit --quiet --message "Set up"
git commit --quiet --allow-empty --message "Start the review"

step 0 relook review src --depth standard
step 0 git --no-pager diff -- src
step 0 relook log last
step 0 relook events last
step 1 relook review specs/012-billing/plan.md --no-fix

git commit --quiet --all --message "Apply the fixes"
git switch --quiet --create totals
printf 'def with_tax(cents, rate):\n    return round(cents * (1 + tax_rate))\n' >src/tax.py
step 1 relook chunk review invoice_totals
step 0 relook mark last good
printf 'def with_tax(cents, rate):\n    return round(cents * (1 + rate))\n' >src/tax.py
step 3 relook chunk review invoice_totals
step 1 relook chunk gate invoice_totals
step 0 relook resolve last --accept --reason "I have read it"
step 0 relook chunk gate invoice_totals
step 0 relook reviewer show baseline

printf 'from .tax import with_tax\n\nRATE = with_tax(100, 0.2)\n' >src/rates.py
printf 'from .rates import RATE\n' >>src/tax.py
step 1 relook committee review
step 0 cat .filid/review/totals/review-report.md

step 0 relook why src/invoice.py:1
step 0 relook audit
step 0 relook replay --set max_iterations=1

printf '\nThe repository is kept in %s\n' "$scratch"

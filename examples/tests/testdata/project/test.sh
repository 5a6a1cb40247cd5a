[ "$(sh sum.sh 2 3)" = 5 ] || { echo "FAIL: 2 + 3"; exit 1; }
[ -z "$DATABASE_URL" ] || psql "$DATABASE_URL" -c 'select 1'

. ./price.sh

failures=0
expect() {
  got=$(discounted "$1" "$2")
  if [ "$got" = "$3" ]; then
    echo "ok    discounted $1 $2"
  else
    echo "FAIL  discounted $1 $2: got $got, want $3"
    failures=$((failures + 1))
  fi
}

expect 2000 50 1000
expect 2000 10 1800
expect 999 0 999
[ "$failures" = 0 ]

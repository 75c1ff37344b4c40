expect() {
  got=$(sh total.sh "$1" "$2" "$4")
  [ "$got" = "$3" ] || { echo "FAIL: $2 at $1 came to $got, not $3"; exit 1; }
  echo "ok: $2 at $1 come to $3"
}

for file in test/*.sh; do
  . "./$file"
done

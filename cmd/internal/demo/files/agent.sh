# The demo's agent: it knows a few requests by heart. Like any configured agent,
# it runs in a worktree and reads its prompt from standard input.
prompt=$(while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done)

# replace FILE OLD NEW
replace() {
  echo "edit $1"
  text=$(while IFS= read -r line; do printf '%s\n' "$line"; done <"$1")
  printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

# add_test FILE LINE
add_test() {
  echo "write $1"
  echo "$2" >"$1"
}

# discount QUANTITY: the least that gets it
discount() {
  replace total.sh 'if [' "[ \"\$quantity\" -lt $1 ] || total=\$((total * 90 / 100)) # bulk discount
if ["
  answer="Orders of ten or more now get 10% off."
}

echo "read total.sh"
case $prompt in
*Simplify*FAIL:*)
  replace total.sh '"$price" -ge' '"$total" -ge'
  answer="Mended: it is the total that counts, not the price."
  ;;
*Simplify*)
  replace total.sh 'if [ "$total" -lt 5000 ]; then
  total=$((total + 499)) # shipping
fi' '[ "$price" -ge 5000 ] || total=$((total + 499)) # shipping'
  answer="Simplified it. All tests should still pass."
  ;;
*wrapping*"Three dollars"*)
  replace total.sh 'echo "$total"' '[ "$3" != wrap ] || total=$((total + 300))
echo "$total"'
  add_test test/wrapping.sh 'expect 3000 2 6300 wrap'
  answer="Gift wrapping costs \$3."
  ;;
*wrapping*)
  echo "What should gift wrapping cost?" >"$MUSTER_OUT/question"
  ;;
*discount*)
  case $1 in
  careful) discount 10 && add_test test/ten.sh 'expect 1000 10 9000' ;;
  hasty) discount 11 && add_test test/twenty.sh 'expect 1000 20 18000' ;;
  *) discount 1 ;;
  esac
  ;;
*)
  answer="Shipping is free from \$50; below that it is \$4.99."
  ;;
esac
echo "${answer:-I need to know more.}" >"$MUSTER_OUT/answer"
echo 0 >"$MUSTER_OUT/cost_usd"

# Prices are in cents.

# discounted PRICE PERCENT prints the price after the discount.
discounted() {
  echo $(($1 * $2 / 100))
}

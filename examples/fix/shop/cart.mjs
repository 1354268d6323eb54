export function total(items, coupon = "") {
  const sum = items.reduce((cents, { price, count }) => cents + price * count, 0);
  return /^HALF/.test(coupon) ? sum / 2 : sum;
}

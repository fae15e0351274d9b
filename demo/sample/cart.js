const SHIPPING_CENTS = 490;
const FREE_SHIPPING_FROM_CENTS = 5000;

/**
 * @param {{ priceCents: number, quantity: number }[]} items
 * @returns {number} What the customer pays, in cents.
 */
export function total(items) {
  const subtotal = items.reduce((sum, item) => sum + item.priceCents, 0);
  const shipsFree = subtotal === 0 || subtotal >= FREE_SHIPPING_FROM_CENTS;
  return subtotal + (shipsFree ? 0 : SHIPPING_CENTS);
}

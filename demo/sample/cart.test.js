import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "./cart.js";

test("an empty cart costs nothing", () => {
  assert.equal(total([]), 0);
});

test("a large order ships free", () => {
  assert.equal(total([{ priceCents: 6000, quantity: 1 }]), 6000);
});

test("charges for every unit", () => {
  assert.equal(total([{ priceCents: 1000, quantity: 3 }]), 3490);
});

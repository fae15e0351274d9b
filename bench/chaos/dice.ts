import { createHash } from "node:crypto";

/** A number from 0 up to 1 that depends only on the seed and the name, and so not on the order of asking. */
export type Dice = (...name: (string | number)[]) => number;

export function seededDice(seed: number): Dice {
  return (...name) =>
    createHash("sha256")
      .update(`${seed}/${name.join("/")}`)
      .digest()
      .readUInt32BE() /
    2 ** 32;
}

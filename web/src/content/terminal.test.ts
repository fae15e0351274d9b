import { expect, it } from "vitest";
import { plainOutput } from "./terminal.js";

it("drops colours, keeps the last state of a progress bar, and loses no line that ends in CRLF", () => {
  expect(plainOutput("\u001b[32mok\u001b[0m\r\n\r\n10%\r50%\r100%\nnext 1%\r")).toBe("ok\n\n100%\nnext 1%");
});

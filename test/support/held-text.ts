/** Text that stops after `first` until it is released. */
export function heldText(first: string, rest: string) {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  async function* text() {
    yield first;
    await released;
    yield rest;
  }
  return { text: text(), release };
}

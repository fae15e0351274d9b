import type { Door } from "../door.js";
import type { UpgradeHandler } from "../upgrade.js";

export function gateway(_door: Door): UpgradeHandler {
  return ({ socket }) => void socket.destroy();
}

import type { NotificationChannel } from "../../../src/client/index.js";
import { client } from "../api/client.js";

/** For the links in messages. */
export const consoleUrl = new URL(".", location.href).href;

/** Browsers offer it only over HTTPS or on localhost, and Safari on a phone only once the console is installed. */
export const canPush = "serviceWorker" in navigator && "PushManager" in window;

export async function unsubscribe(): Promise<void> {
  const registration = canPush ? await navigator.serviceWorker.getRegistration() : undefined;
  await (await registration?.pushManager.getSubscription())?.unsubscribe();
}

function isFor({ options }: PushSubscription, publicKey: string): boolean {
  const bytes = String.fromCharCode(...new Uint8Array(options.applicationServerKey ?? new ArrayBuffer()));
  return bytes === atob(publicKey.replaceAll("-", "+").replaceAll("_", "/"));
}

/** Asks for permission, so it must follow a click. */
export async function subscribe(): Promise<NotificationChannel> {
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("This browser blocks notifications from Longrein. Allow them in the site's settings.");
  const [{ publicKey }] = await Promise.all([
    client.notifications.pushKey(),
    navigator.serviceWorker.register("worker.js"),
  ]);
  const { pushManager } = await navigator.serviceWorker.ready;
  const earlier = await pushManager.getSubscription();
  // Another installation may have had this address.
  if (earlier && !isFor(earlier, publicKey)) await earlier.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  const name = `Browser on ${/Android|iPhone|iPad|Windows|Mac|Linux/.exec(navigator.userAgent.replace("Linux; ", ""))?.[0] ?? "a device"}`;
  return client.notifications.add({
    kind: "push",
    url: subscription.endpoint,
    keys: { p256dh, auth },
    name,
    consoleUrl,
  });
}

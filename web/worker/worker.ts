// The service worker. It only shows what is pushed: it caches nothing, so an upgrade is seen at the next load.
import type { PushMessage } from "../../src/protocol/notifications.js";

declare const self: ServiceWorkerGlobalScope;

async function open(link: string): Promise<unknown> {
  const url = new URL(link, self.registration.scope).href;
  const [tab] = await self.clients.matchAll({ type: "window" });
  if (!tab) return self.clients.openWindow(url);
  await tab.navigate(url);
  return tab.focus();
}

self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("push", (event) => {
  if (!event.data) return;
  const { title, body, link, tag }: PushMessage = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, tag, data: link, icon: "icon-192.png" }));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});

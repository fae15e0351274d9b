import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { whenDone } from "./lifetime.js";

/** What a browser does with a message's body, by RFC 8291 and RFC 8188. */
function decrypt(body: Buffer, browser, auth: Buffer) {
  const derive = (secret, salt, info, length) => Buffer.from(hkdfSync("sha256", secret, salt, info, length));
  const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 21 + body[20]), body.subarray(21 + body[20])];
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), browser.getPublicKey(), sender]);
  const secret = derive(browser.computeSecret(sender), auth, info, 32);
  const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
  const cipher = createDecipheriv("aes-128-gcm", key, derive(secret, salt, "Content-Encoding: nonce\0", 12));
  cipher.setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
  return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)).toString());
}

/** What a push service checks, by RFC 8292. */
function isSignedFor(audience: string, publicKey: string, authorization = "") {
  const [, head, claims, signature, k] = /^vapid t=([^.]+)\.([^.]+)\.([^,]+), ?k=(.+)$/.exec(authorization) ?? [];
  if (k !== publicKey) return false;
  const [x, y] = [1, 33].map((at) =>
    Buffer.from(k, "base64url")
      .subarray(at, at + 32)
      .toString("base64url"),
  );
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const { aud, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
  const isLive = exp * 1000 > Date.now() && exp * 1000 <= Date.now() + 86_400_000;
  const signed = Buffer.from(`${head}.${claims}`);
  return (
    aud === audience &&
    isLive &&
    verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url"))
  );
}

/** A push service, Slack's incoming webhooks and an ntfy server, on one loopback port. */
export async function startServices() {
  const takers = new Map();
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const path = request.url === "/" ? `/${JSON.parse(body.toString()).topic}` : request.url;
    const taker = takers.get(path);
    const status = taker?.statuses.shift() ?? taker?.take(request, body) ?? 404;
    response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  whenDone(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const origin = `http://${host}`;

  /** `read` gives the message, or the status that refuses it. Push onto `statuses` to have the next tries fail. */
  function receiver(kind: string, path: string, taken: number, read) {
    const messages = [];
    const statuses: number[] = [];
    const take = (request, body) => {
      const message = read(request, body);
      return typeof message === "number" ? message : messages.push(message) && taken;
    };
    takers.set(path, { statuses, take });
    return { channel: { kind, url: origin + path }, messages, statuses };
  }
  const secretName = () => randomBytes(9).toString("hex");

  return {
    /** For the server's options. */
    settings: { notifications: { privateHosts: [host] } },
    /** A browser's subscription with the server's `publicKey`. Its messages are decrypted. */
    browser(publicKey: string) {
      const [keys, auth] = [createECDH("prime256v1"), randomBytes(16)];
      keys.generateKeys();
      const made = receiver("push", `/push/${secretName()}`, 201, ({ headers }, body) => {
        if (!isSignedFor(origin, publicKey, headers.authorization)) return 403;
        if (!headers.ttl || headers["content-encoding"] !== "aes128gcm") return 400;
        return body.length > 4096 ? 413 : decrypt(body, keys, auth);
      });
      const subscription = { p256dh: keys.getPublicKey("base64url"), auth: auth.toString("base64url") };
      return { ...made, channel: { ...made.channel, keys: subscription } };
    },
    slack: () =>
      receiver("slack", `/services/T0/B0/${secretName()}`, 200, (_request, body) => {
        const message = JSON.parse(body.toString());
        return message.text ? message : 400;
      }),
    ntfy(token?: string) {
      const made = receiver("ntfy", `/${secretName()}`, 200, ({ url, headers }, body) => {
        if (token && headers.authorization !== `Bearer ${token}`) return 403;
        return url === "/" ? JSON.parse(body.toString()) : { message: body.toString() };
      });
      return { ...made, channel: { ...made.channel, token } };
    },
  };
}

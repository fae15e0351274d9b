import { doesNotMatch, equal, ok } from "node:assert/strict";
import { isIP } from "node:net";
import { isRecord } from "../../src/protocol/errors.js";
import { Cookies } from "../../src/server/cookies.js";
import { headersForBrowser } from "../../src/server/preview/headers.js";
import { identityOf } from "../../src/server/sign-in/claims.js";
import { WrongTokens } from "../../src/server/wrong-tokens.js";
import { asJson, jsonIn, type Target } from "./target.js";

const cookies = new Cookies("the admin token");
const KEPT = '{"nonce":"a"}';

export const SIGN_IN: Target[] = [
  {
    name: "claims",
    samples: asJson({
      email: "a@example.org",
      email_verified: true,
      name: "A B",
      preferred_username: "a",
      realm: { roles: ["a", "b"] },
    }),
    tokens: ["false", "False", "@", "/", "\u202e", "\x1b[", "\u{1F600}", "realm.roles"],
    tree: "json",
    run(text) {
      const claims = jsonIn(text);
      if (!isRecord(claims)) return;
      const { login, displayName, email } = identityOf({ ...claims, iss: "a", sub: "b" }, "realm.roles");
      doesNotMatch(login + displayName + email, /[\p{Cc}\p{Cs}\p{Bidi_Control}<>]/u);
      doesNotMatch(login, /^$|[@/:]/);
      const verified = claims.email_verified ?? true;
      if (email !== null) ok(verified === true || /^(true|1)$/i.test(String(verified)), "A doubted address was taken.");
    },
  },
  {
    name: "cookie",
    samples: [`other=1; ${cookies.keep("state", KEPT, 86_400, {}).split(";")[0]}; last="2"`],
    tokens: [";", "=", ".", "%", "9", " "],
    run(cookie) {
      cookies.session({ cookie });
      equal(cookies.kept("state", { cookie }) ?? KEPT, KEPT, "A changed cookie was believed.");
      equal(cookies.kept("stale", { cookie }), undefined, "It served for another sign-in.");
    },
  },
  {
    name: "address",
    samples: ["2001:db8::1", "::ffff:192.0.2.1", "fe80::1%eth0", "1:2:3:4:5:6:7:8", "192.0.2.1"],
    tokens: [":", "::", "0:", "%", "f"],
    run(address) {
      if (isIP(address)) new WrongTokens(undefined).count("a", address);
    },
  },
  {
    name: "preview-answer",
    // Where an app redirects to, and a cookie that it sets.
    samples: ["http://localhost:3000/a?b#c\na=1; Domain=example.org; Path=/", "//127.0.0.1:3000//a\nlongrein_a=1"],
    tokens: ["/", "\\", "@", "\t", "; domain=a", ";", " ", "=", "9"],
    run(text) {
      const [location = "", cookie = ""] = text.slice(0, 16_000).split("\n");
      const preview = { threadId: "a", port: 3000, siteUrl: undefined };
      const headers = headersForBrowser({ location, "set-cookie": [cookie] }, preview);
      doesNotMatch(String(headers["set-cookie"]), /;\s*domain\s*=|^\s*longrein_/i);
      if (headers.location === location) return;
      equal(new URL(String(headers.location), "http://own.test").host, "own.test", "The redirect leaves the preview.");
    },
  },
];

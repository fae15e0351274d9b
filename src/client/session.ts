import type { SignInMethods } from "../protocol/people.js";
import type { Http } from "./http.js";

/** For a page on the server's own origin. */
export interface SessionClient {
  /** Exchanges a token for a cookie that scripts cannot read. */
  signIn(token: string): Promise<void>;
  signOut(): Promise<void>;
  /** Needs no token. */
  methods(): Promise<SignInMethods>;
}

export function sessionClient(http: Http): SessionClient {
  return {
    signIn: async (token) => void (await http.send("POST", "/session", { json: { token } })),
    signOut: async () => void (await http.send("DELETE", "/session")),
    methods: () => http.json("GET", "/session/methods"),
  };
}

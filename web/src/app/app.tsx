import type { ReactElement } from "react";
import { signedOut } from "../api/client.js";
import { useInfo } from "../api/queries.js";
import { Loaded } from "../components/states.js";
import { useStore } from "../lib/store.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";

export function App({ signInFailure }: { signInFailure: string | undefined }): ReactElement {
  const info = useInfo();
  const ending = info.data && (Date.parse(info.data.caller.expiresAt ?? "") <= Date.now() ? "expired" : "ended");
  if (useStore(signedOut)) return <SignIn failure={ending ?? signInFailure} />;
  return <Loaded query={info}>{(data) => <Shell info={data} />}</Loaded>;
}

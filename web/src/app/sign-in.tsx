import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { client } from "../api/client.js";
import { providerHref, tokenIn } from "../api/session.js";
import { Button } from "../components/button.js";
import { TextField } from "../components/fields.js";
import { Form, FormFailure } from "../components/form.js";
import { Notice } from "../components/states.js";

/** Why one is not signed in: what the page saw for itself, or the code that the server sent the browser back with. */
const FAILURES = new Map(
  Object.entries({
    link: "That link did not sign you in. Its token may be incomplete or revoked.",
    ended: "Your session has ended. Sign in again to go on.",
    expired: "Your token has expired. Sign in with a new one.",
    no_group: "The provider knows you, but none of your groups may use this server. Ask whoever runs it.",
    provider_unreachable: "The sign-in provider cannot be reached. Try again in a while, or use a token.",
    sign_in_refused: "The provider did not sign you in.",
    sign_in_expired: "That sign-in took too long, or began in another browser or at another address. Start again.",
  }),
);
const OTHER_FAILURE = "The provider's answer could not be accepted. Try again; the server's log says why.";

export function SignIn({ failure }: { failure: string | undefined }): ReactElement {
  const methods = useQuery({ queryKey: ["sign-in methods"], queryFn: () => client.session.methods() });
  const hasProvider = methods.data?.oidc ?? false;
  const [token, setToken] = useState("");
  const signIn = useMutation({
    mutationFn: () => client.session.signIn(tokenIn(token)),
    onSuccess: () => location.reload(),
  });
  return (
    <main className="gate">
      <Form className="card stack" action={signIn} fieldOf={{ token_invalid: "token" }} onSubmit={signIn.mutate}>
        <img src="logo.svg" alt="" width={36} height={36} />
        <h1>Sign in to Longrein</h1>
        {failure && signIn.isIdle && token === "" && (
          <Notice tone="danger" role="alert">
            {FAILURES.get(failure) ?? OTHER_FAILURE}
          </Notice>
        )}
        {hasProvider && (
          <a className="button primary" href={providerHref()}>
            Sign in with your organisation
          </a>
        )}
        <p className="muted">
          {hasProvider
            ? "Or paste a token."
            : "Open the link that the server printed when it started, or paste a token."}{" "}
          <code>longrein token create</code> makes a new one.
        </p>
        <TextField required label="Token" name="token" type="password" value={token} onChange={setToken} />
        <FormFailure />
        <Button type="submit" tone={hasProvider ? "plain" : "primary"} busy={signIn.isPending}>
          Sign in
        </Button>
      </Form>
    </main>
  );
}

import "./shell.css";
import { type ReactNode, useLayoutEffect } from "react";
import { createHttp } from "../lib/http.ts";
import { PATIENCE_MS, useResource } from "../lib/use-resource.ts";
import { useStored } from "../lib/use-stored.ts";
import { Command } from "../ui/controls.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { LitLamp } from "./lamp.tsx";
import { useSession } from "./session.ts";
import { Shell } from "./shell.tsx";

export function App(): ReactNode {
  const [theme] = useStored("theme");
  const { http, isSigningIn, notice, signOut } = useSession();

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme ?? "system";
  }, [theme]);

  if (http) return <Shell http={http} onSignOut={signOut} />;
  return isSigningIn ? <SigningIn /> : <SignedOut notice={notice} />;
}

function SigningIn(): ReactNode {
  return (
    <main className="signed-out">
      <LitLamp />
      <p role="status">
        <Spinner /> Signing in
      </p>
    </main>
  );
}

const loadCommand = (): Promise<{ command?: string }> => createHttp().json("sign-in");

function SignedOut({ notice }: { notice?: string }): ReactNode {
  const hint = useResource(loadCommand, { patienceMs: PATIENCE_MS });
  return (
    <main className="signed-out">
      <title>Sign in · hostlamp</title>
      <LitLamp />
      <h1>Sign in to hostlamp</h1>
      <p>
        There is no password.{" "}
        {hint.data && !hint.data.command
          ? "Get a sign-in link from the app that hostlamp is part of."
          : "Run this in a terminal on the host, and open the link that it prints."}
      </p>
      {notice && <Problem message={notice} />}
      {hint.error && <Problem message={hint.error.message} onRetry={hint.reload} />}
      {hint.data?.command && <Command text={hint.data.command} />}
      <small className="faint">
        A link works once. Whoever opens it can approve changes, so keep it to yourself.
      </small>
    </main>
  );
}

import "./shell.css";
import { type ReactNode, useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { createHttp } from "../lib/http.ts";
import { useHash } from "../lib/route.ts";
import { useResource } from "../lib/use-resource.ts";
import { useStored } from "../lib/use-stored.ts";
import { Command } from "../ui/controls.tsx";
import { Problem } from "../ui/states.tsx";
import { LitLamp } from "./lamp.tsx";
import { Shell } from "./shell.tsx";

export function App(): ReactNode {
  const [session, setSession] = useStored("session");
  const [theme] = useStored("theme");
  const [notice, setNotice] = useState<string>();
  const code = /^#code=([\w-]+)/.exec(useHash())?.[1];
  const redeemed = useRef<string>(undefined);

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme ?? "system";
  }, [theme]);

  useEffect(() => {
    if (!code || redeemed.current === code) return;
    redeemed.current = code;
    createHttp()
      .json<{ session: string }>("sign-in", { body: { code } })
      .then((reply) => setSession(reply.session))
      .catch((error: Error) => setNotice(error.message))
      .finally(() => location.replace("#/"));
  }, [code, setSession]);

  const leave = useCallback(
    (reason?: string) => {
      setNotice(reason);
      setSession(undefined);
    },
    [setSession],
  );
  const http = useMemo(() => createHttp(session, () => leave("Your session has ended.")), [session, leave]);

  if (code) return null;
  return session ? <Shell http={http} onSignedOut={leave} /> : <SignedOut notice={notice} />;
}

const loadCommand = (): Promise<{ command?: string }> => createHttp().json("sign-in");

export function SignedOut({ notice }: { notice?: string }): ReactNode {
  const hint = useResource(loadCommand);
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

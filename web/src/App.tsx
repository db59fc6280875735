import { QueryClientProvider } from "@tanstack/react-query";
import { lazy, Suspense, useEffect, useState } from "react";
import { auth } from "./api/client";
import { createQueryClient } from "./api/queries";
import { Session, SessionContext } from "./shell/session";
import { Shell } from "./shell/Shell";
import { Toasts } from "./ui/Toasts";
import { useField } from "./ui/useStore";

const SignIn = lazy(() => import("./signin/SignIn"));

export function App() {
  const token = useField(auth, "token");
  return <Suspense>{token ? <SignedIn key={token} token={token} /> : <SignIn />}</Suspense>;
}

function SignedIn({ token }: { token: string }) {
  const [session] = useState(() => new Session(token));
  const [queries] = useState(createQueryClient);
  useEffect(() => session.connect(), [session]);
  // What failed to load while the server was away is tried again once it is back.
  useEffect(
    () =>
      session.link.listen({
        onOpen: () => void queries.invalidateQueries({ predicate: ({ state }) => state.status === "error" }),
      }),
    [session, queries],
  );
  return (
    <SessionContext value={session}>
      <QueryClientProvider client={queries}>
        <Shell />
        <Toasts />
      </QueryClientProvider>
    </SessionContext>
  );
}

import { useEffect, useLayoutEffect, useState } from "react";
import { useRoute } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { createApi } from "../client/api";
import { userOf, type Auth } from "../client/auth";
import { Chat } from "../client/chat";
import { CONVERSATION_ROUTE, pathOf } from "./routes";

/** Makes the token's Chat, keeps it connected, and keeps it on the conversation that the address names. */
export function useChat(token: string, auth: Auth): Chat {
  const [chat] = useState(() => {
    const onExpired = () => auth.expire(token);
    return new Chat({
      api: createApi(token, onExpired),
      socketUrl: `${location.origin.replace("http", "ws")}/ws/chat?token=${encodeURIComponent(token)}`,
      user: userOf(token),
      tabStorage: sessionStorage,
      browserStorage: localStorage,
      // Back should not return to a conversation that is gone.
      onNavigate: (id) => navigate(pathOf(id), { replace: id === null }),
      onExpired,
    });
  });

  const conversationId = useRoute(CONVERSATION_ROUTE)[1]?.id ?? null;
  useLayoutEffect(() => chat.open(conversationId), [chat, conversationId]);

  useEffect(() => {
    const listening = new AbortController();
    for (const wake of ["online", "focus", "visibilitychange"]) {
      addEventListener(wake, () => chat.connection.retryNow(), { signal: listening.signal });
    }
    chat.connection.start();
    return () => {
      listening.abort();
      chat.connection.stop();
    };
  }, [chat]);

  return chat;
}

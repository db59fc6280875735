import { createContext, use, useEffect, useEffectEvent } from "react";
import { navigate } from "wouter/use-browser-location";
import { auth } from "../api/client";
import { isChatPath, pathOf } from "../chat/routes";
import { createApi } from "../client/api";
import { claimsOf, userOf } from "../client/auth";
import { Chat, type ChatOptions } from "../client/chat";
import { Conversations } from "../client/conversations";
import { heldFiles } from "../client/drafts";
import { Inbox } from "../client/inbox";
import { Link } from "../client/link";

auth.onLeave(() => heldFiles.clear());

/** All that lasts from sign-in to sign-out, whichever page is open. */
export class Session {
  readonly openId: string;
  readonly tenant: string;
  /** Both of those, as a key for what the browser keeps for this user. */
  readonly user: string;
  readonly isAdmin: boolean;
  /** An admin of the default tenant, who may start processes on the host. */
  readonly isOperator: boolean;
  readonly channel = matchMedia("(pointer: coarse)").matches ? "mobile" : "web";
  readonly link: Link;
  readonly chat: Chat;
  readonly inbox = new Inbox();
  readonly #shared: Omit<ChatOptions, "name" | "follows">;

  constructor(token: string) {
    const { tenantKey = "", openId = "", role } = claimsOf(token);
    this.openId = openId;
    this.tenant = tenantKey;
    this.user = userOf(token);
    this.isAdmin = role === "admin";
    this.isOperator = this.isAdmin && tenantKey === "default";

    const onExpired = () => auth.expire(token);
    const api = createApi(token, onExpired, this.channel);
    const url = `${location.origin.replace("http", "ws")}/ws/chat?token=${encodeURIComponent(token)}&channel=${this.channel}`;
    this.link = new Link(url, api, onExpired);
    this.#shared = {
      api,
      link: this.link,
      conversations: new Conversations(api),
      user: this.user,
      tabStorage: sessionStorage,
      browserStorage: localStorage,
    };
    this.chat = new Chat({
      ...this.#shared,
      name: "larkpal",
      follows: true,
      // Back should not return to a conversation that is gone.
      onNavigate: (id) => isChatPath(location.pathname) && navigate(pathOf(id), { replace: id === null }),
    });
  }

  /** Makes a further chat on the same socket, with drafts of its own. */
  newChat(name: string): Chat {
    return new Chat({ ...this.#shared, name: `larkpal.${name}`, follows: false });
  }

  /** Stays connected until the returned function is called. */
  connect(): () => void {
    const { connection } = this.link;
    const listening = new AbortController();
    for (const wake of ["online", "focus", "visibilitychange"]) {
      addEventListener(wake, () => connection.retryNow(), { signal: listening.signal });
    }
    const detach = this.chat.attach();
    const unlisten = this.link.listen(this.inbox);
    connection.start();
    return () => {
      listening.abort();
      detach();
      unlisten();
      connection.stop();
    };
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return use(SessionContext) as Session;
}

/** A frame of the WebSocket. See docs/protocol.md. */
interface SocketFrame {
  type: string;
  conversation_id?: string;
  run_id?: string;
  data?: unknown;
}

/**
 * Calls `onFrame` with each frame whose type begins with the prefix, such as "workflow.", while the component is
 * mounted. `onGap` is called when frames may have been missed, so that what they change can be loaded again.
 */
export function useFrames(prefix: string, onFrame: (frame: SocketFrame) => void, onGap?: () => void): void {
  const { link } = useSession();
  const receive = useEffectEvent(onFrame);
  const missed = useEffectEvent(() => onGap?.());
  useEffect(
    () =>
      link.listen({
        onOpen: () => missed(),
        onFrame: (frame) => {
          if (frame.type.startsWith(prefix)) receive(frame);
          else if (frame.type === "resync") missed();
        },
      }),
    [link, prefix],
  );
}

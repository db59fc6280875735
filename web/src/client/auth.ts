import { createApi, exchange, hasCode } from "./api";
import { problemOf, type Problem } from "./problem";
import { Store } from "./store";
import { ErrorCode } from "./wire";

const TOKEN_KEY = "larkpal.token";
const RETURN_KEY = "larkpal.return";
const MAX_REASON = 200;
const KEY_PREFIX = "lb_sk_";
/** How long a tab that lost the race for a link's code waits for the winner to store the token. */
const OTHER_TAB_WAIT_MS = 1500;

interface AuthState {
  token: string | null;
  busy: boolean;
  problem: Problem | null;
}

/** The token, which all tabs of the browser share. */
export class Auth extends Store<AuthState> {
  readonly #leavers: (() => void)[] = [];
  /** Whose token was used last. It outlasts that token's expiry. */
  #user: string | null = null;

  constructor() {
    super({ token: null, busy: false, problem: null });
    addEventListener("storage", (event) => {
      if (event.key === TOKEN_KEY || event.key === null) this.#useStored();
    });
    addEventListener("hashchange", () => void this.#readAddress());
    void this.#readAddress();
  }

  /** Signs in with a token, a sign-in link or an API key that the user pasted. A key is not kept. */
  async paste(text: string): Promise<void> {
    const code = fragmentOf(text).get("code");
    if (code) return this.#signIn("bad-link", () => exchange({ code }));
    if (text.startsWith(KEY_PREFIX)) return this.#signIn("bad-key", () => exchange({ key: text }));
    if (!/^[!-~]+$/.test(text)) return this.set({ problem: { kind: "bad-token" } });
    return this.#signIn("bad-token", async () => {
      await createApi(text).checkToken();
      return text;
    });
  }

  /** Goes to a login that ends at the start page, and from there comes back to the page that is open now. */
  logInAt(path: string): void {
    sessionStorage.setItem(RETURN_KEY, location.origin + location.pathname + location.search);
    location.assign(path);
  }

  /** Leaves the stored token alone, since another tab may just have renewed it. */
  expire(token: string): void {
    if (token === this.state.token) this.set({ token: null, problem: { kind: "expired" } });
  }

  /** Calls `forget` whenever the user signs out, or another signs in. An expiry alone calls nothing. */
  onLeave(forget: () => void): void {
    this.#leavers.push(forget);
  }

  signOut(): void {
    localStorage.removeItem(TOKEN_KEY);
    this.#useStored();
  }

  async #readAddress(): Promise<void> {
    const fragment = fragmentOf(location.hash);
    const code = fragment.get("code");
    if (!code) {
      this.#useStored();
      const reason = fragment.get("error")?.slice(0, MAX_REASON);
      if (!reason) return;
      this.set({ problem: { kind: "login-failed", reason } });
      return dropFragment();
    }
    await this.#signIn("bad-link", async () => {
      try {
        return await exchange({ code });
      } catch (error) {
        if (!localStorage.getItem(TOKEN_KEY)) await new Promise((resolve) => setTimeout(resolve, OTHER_TAB_WAIT_MS));
        if (!localStorage.getItem(TOKEN_KEY)) throw error;
        return null;
      }
    });
    // A code that never reached the server is still good for a reload.
    if (this.state.problem?.kind !== "unreachable") dropFragment();
  }

  /** `obtain` returns a new token, or null to use the stored one. */
  async #signIn(rejection: "bad-link" | "bad-token" | "bad-key", obtain: () => Promise<string | null>): Promise<void> {
    this.set({ busy: true, problem: null });
    try {
      const token = await obtain();
      if (token) localStorage.setItem(TOKEN_KEY, token);
      this.#useStored();
    } catch (error) {
      this.set({
        busy: false,
        problem: hasCode(error, ErrorCode.unauthenticated) ? { kind: rejection } : problemOf(error),
      });
    }
  }

  #useStored(): void {
    const token = localStorage.getItem(TOKEN_KEY);
    const user = token && userOf(token);
    if (user !== this.#user) for (const forget of this.#leavers) forget();
    this.#user = user;
    this.set({ token, busy: false, problem: null });
  }
}

function fragmentOf(link: string): URLSearchParams {
  return new URLSearchParams(link.split("#")[1]);
}

/** Takes a login's outcome out of the address, and goes back to where that login began. */
function dropFragment(): void {
  history.replaceState(null, "", sessionStorage.getItem(RETURN_KEY) ?? location.pathname + location.search);
  sessionStorage.removeItem(RETURN_KEY);
}

/** What a token says of its user. */
interface Claims {
  tenantKey?: string;
  openId?: string;
  role?: "admin" | "user";
}

/** Names a token's user, as a key for what is kept for them. */
export function userOf(token: string): string {
  const { tenantKey = "", openId = "" } = claimsOf(token);
  return JSON.stringify([tenantKey, openId]);
}

export function claimsOf(token: string): Claims {
  try {
    const payload = atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0)))) as Claims;
  } catch {
    return {}; // The server will refuse this token.
  }
}

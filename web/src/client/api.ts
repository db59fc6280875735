import { parseExactly } from "./json";
import { ErrorCode, type ConversationPage, type Failure, type FieldFailure, type HistoryPage } from "./wire";

const TIMEOUT_MS = 30_000;

/** A request that LarkPal refused. Any other error means that it gave no answer. */
export class ApiError extends Error {
  readonly code: number;
  readonly fields: readonly FieldFailure[];

  constructor(failure: Failure & { errors?: FieldFailure[] }) {
    super(failure.message);
    this.code = failure.code;
    this.fields = failure.errors ?? [];
  }
}

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof ApiError && error.code === code;
}

async function request(method: string, path: string, token: string | null, body?: object): Promise<unknown> {
  const response = await fetch(`/api/chat/${path}`, {
    method,
    headers: {
      "Content-Type": "application/json",
      "Accept-Language": document.documentElement.lang,
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new ApiError((await response.json()) as Failure);
  return response.status === 204 ? undefined : parseExactly(await response.text());
}

/** Gets a token for the code of a sign-in link, which that spends, or for an API key. */
export async function exchange(proof: { code: string } | { key: string }): Promise<string> {
  return ((await request("POST", "sign-in", null, proof)) as { token: string }).token;
}

/** Returns the path that starts the Feishu login, if the server has one. */
export async function feishuLogin(): Promise<string | null> {
  return ((await request("GET", "sign-in", null)) as { feishu: string | null }).feishu;
}

/** The Chat API, for one user. */
export interface Api {
  checkToken(): Promise<unknown>;
  conversations(cursor: string | null): Promise<ConversationPage>;
  history(conversationId: string, cursor: string | null): Promise<HistoryPage>;
  remove(conversationId: string): Promise<unknown>;
  cancel(conversationId: string, runId: string): Promise<unknown>;
  decide(approvalId: string, allow: boolean, answers: Record<string, string>): Promise<unknown>;
}

export function createApi(token: string, onExpired?: () => void, channel?: string): Api {
  async function call<T>(method: string, path: string, body?: object): Promise<T> {
    try {
      return (await request(method, path, token, body)) as T;
    } catch (error) {
      if (hasCode(error, ErrorCode.unauthenticated)) onExpired?.();
      throw error;
    }
  }
  const query = (cursor: string | null, more = {}) =>
    new URLSearchParams({ ...more, ...(cursor && { cursor }) }).toString();
  const session = (id: string) => `sessions/${encodeURIComponent(id)}`;

  return {
    checkToken: () => call("GET", "sessions?limit=1"),
    conversations: (cursor) => call("GET", `sessions?${query(cursor)}`),
    history: (id, cursor) => call("GET", `history?${query(cursor, { session_id: id })}`),
    remove: (id) => call("DELETE", session(id)),
    cancel: (id, runId) => call("POST", `${session(id)}/cancel`, { runId }),
    decide: (id, allow, answers) => call("POST", `approvals/${encodeURIComponent(id)}`, { allow, answers, channel }),
  };
}

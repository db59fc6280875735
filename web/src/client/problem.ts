import { ApiError } from "./api";
import type { Failure } from "./wire";

/** Something to tell the user, in a form that a view can put in the user's language. */
export type Problem =
  | {
      kind:
        | "too-large"
        | "files-too-large"
        | "files-lost"
        | "unreadable"
        | "gone"
        | "settled"
        | "unreachable"
        | "expired"
        | "bad-link"
        | "bad-token"
        | "bad-key";
    }
  | { kind: "login-failed"; reason: string }
  | ({ kind: "refused" } & Failure);

export function problemOf(error: unknown): Problem {
  if (error instanceof ApiError) return { kind: "refused", code: error.code, message: error.message };
  return { kind: "unreachable" };
}

import type { Chat } from "../client/chat";
import type { Conversation } from "../client/wire";
import { useField } from "../ui/useStore";

/**
 * Returns a test for whether a conversation has a run under way. Both sources must agree:
 * the list is not told when a run ends, and the stream may have missed that before a resync.
 */
export function useAnswering(chat: Chat): (conversation: Conversation) => boolean {
  const busy = useField(chat.thread, "busy");
  return ({ id, activeRunId }) => activeRunId !== null && busy.has(id);
}

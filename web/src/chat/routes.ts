export const CONVERSATION_ROUTE = "/c/:id";

export function pathOf(conversationId: string | null): string {
  return conversationId === null ? "/" : `/c/${conversationId}`;
}

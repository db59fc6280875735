/** The start page, or a conversation. */
export const CHAT_ROUTE = /^\/(?:c\/(?<id>[^/]+))?$/;

export function isChatPath(path: string): boolean {
  return CHAT_ROUTE.test(path);
}

export function pathOf(conversationId: string | null): string {
  return conversationId === null ? "/" : `/c/${conversationId}`;
}

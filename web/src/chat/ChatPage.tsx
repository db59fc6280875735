import { useLayoutEffect } from "react";
import { useParams } from "wouter";
import { useSession } from "../shell/session";
import { TopBar } from "../ui/TopBar";
import { useStore } from "../ui/useStore";
import { ChatView } from "./ChatView";
import { Devices } from "./Devices";
import { t } from "./text";
import { Welcome } from "./Welcome";

export function ChatPage() {
  const { chat } = useSession();
  const conversationId = useParams().id ?? null;
  useLayoutEffect(() => chat.open(conversationId), [chat, conversationId]);
  const conversation = useStore(chat.conversations).items.find((item) => item.id === conversationId);

  return (
    <>
      <TopBar title={conversationId === null ? t.newChat : (conversation?.title ?? "")} actions={<Devices />} />
      <ChatView chat={chat} welcome={<Welcome chat={chat} />} takesFocus />
    </>
  );
}

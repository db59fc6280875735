import { useLayoutEffect } from "react";
import { useParams } from "wouter";
import { DEFAULT_AGENT } from "../client/wire";
import { useSession } from "../shell/session";
import { TopBar } from "../ui/TopBar";
import { AgentPicker } from "./AgentPicker";
import { useAgentChoice } from "./agents";
import { ChatView } from "./ChatView";
import { useConversation } from "./conversations";
import { Devices } from "./Devices";
import { t } from "./text";
import { Welcome } from "./Welcome";

export function ChatPage() {
  const { chat } = useSession();
  const conversationId = useParams().id ?? null;
  useLayoutEffect(() => chat.open(conversationId), [chat, conversationId]);
  const conversation = useConversation(conversationId);
  const { asked, choose } = useAgentChoice(conversationId);
  const agentId = asked ?? conversation?.agentId ?? DEFAULT_AGENT;

  return (
    <>
      <TopBar title={conversationId === null ? t.newChat : (conversation?.title ?? "")} actions={<Devices />} />
      <ChatView
        chat={chat}
        agentId={asked}
        welcome={<Welcome chat={chat} agentId={agentId} />}
        picker={<AgentPicker value={agentId} onChange={choose} />}
        takesFocus
      />
    </>
  );
}

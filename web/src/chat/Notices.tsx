import type { Chat } from "../client/chat";
import { describe } from "../text";
import { Alert } from "../ui/Alert";
import { Button } from "../ui/Button";
import { useStore } from "../ui/useStore";
import { t } from "./text";

export function Notices({ chat }: { chat: Chat }) {
  const { notice } = useStore(chat);
  const { status } = useStore(chat.link);
  return (
    <>
      {status === "reconnecting" && (
        <Alert
          tone="warning"
          action={
            <Button variant="link" onClick={() => chat.link.connection.retryNow()}>
              {t.retryNow}
            </Button>
          }
        >
          {t.reconnecting}
        </Alert>
      )}
      {notice && (
        <Alert
          tone="danger"
          action={
            <Button variant="link" onClick={() => chat.dismissNotice()}>
              {t.dismiss}
            </Button>
          }
        >
          {describe(notice)}
        </Alert>
      )}
    </>
  );
}

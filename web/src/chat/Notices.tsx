import type { Chat } from "../client/chat";
import { describe, t } from "../text";
import { Alert } from "../ui/Alert";
import { Button } from "../ui/Button";
import { useStore } from "../ui/useStore";

export function Notices({ chat }: { chat: Chat }) {
  const { link, notice } = useStore(chat);
  return (
    <>
      {link === "reconnecting" && (
        <Alert
          tone="warning"
          action={
            <Button variant="link" onClick={() => chat.connection.retryNow()}>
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

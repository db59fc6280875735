import type { Conversation } from "../client/wire";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { useFields } from "../ui/useFields";
import { rename } from "./conversations";
import { t } from "./text";

export default function RenameDialog({ conversation, onClose }: { conversation: Conversation; onClose: () => void }) {
  const { values, bind } = useFields({ title: conversation.title });
  return (
    <Dialog title={t.rename} onClose={onClose}>
      <Form onSubmit={() => rename(conversation.id, values.title).then(onClose)} onCancel={onClose}>
        <TextField {...bind("title")} label={t.title} required />
      </Form>
    </Dialog>
  );
}

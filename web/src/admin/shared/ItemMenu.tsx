import { Pencil, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useAction } from "../../api/queries";
import { Confirm } from "../../ui/Confirm";
import { Menu, MenuItem } from "../../ui/Menu";
import { t } from "./text";
import { forgetDraft } from "./useDraft";

interface ItemMenuProps {
  id: string;
  name: string;
  onEdit?: () => void;
  /** The server's refusal names those who use the item. */
  remove: () => Promise<unknown>;
  /** What goes with it, or stays. */
  consequence?: string;
  onDeleted?: () => void;
  /** Further `MenuItem`s. */
  children?: ReactNode;
}

/** The menu of something that can be deleted. */
export function ItemMenu({ id, name, onEdit, remove, consequence = t.forGood, onDeleted, children }: ItemMenuProps) {
  const [asking, setAsking] = useState(false);
  const deletion = useAction(async () => {
    await remove();
    forgetDraft(id);
    onDeleted?.();
  }, t.deleted);
  return (
    <>
      <Menu>
        {onEdit && (
          <MenuItem icon={Pencil} onClick={onEdit}>
            {t.edit}
          </MenuItem>
        )}
        {children}
        <MenuItem icon={Trash2} danger onClick={() => setAsking(true)}>
          {t.delete}
        </MenuItem>
      </Menu>
      {asking && (
        <Confirm
          title={t.deleteTitle(name)}
          description={consequence}
          action={t.delete}
          onConfirm={() => deletion.mutate()}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}

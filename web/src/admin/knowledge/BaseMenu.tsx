import { RefreshCw } from "lucide-react";
import { useLocation } from "wouter";
import { api } from "../../api/client";
import { useAction } from "../../api/queries";
import { MenuItem } from "../../ui/Menu";
import { ItemMenu } from "../shared/ItemMenu";
import { BASES_PATH, inBase, type Base } from "./base";
import { t } from "./text";

export function BaseMenu({ base: { id, name, document_count } }: { base: Base }) {
  const [, navigate] = useLocation();
  const reindex = useAction(() => api.POST("/knowledge-bases/{kb_id}/actions/reindex", inBase(id)), t.reindexing);
  return (
    <ItemMenu
      {...{ id, name }}
      consequence={t.deleteBaseHint}
      remove={() => api.DELETE("/knowledge-bases/{kb_id}", inBase(id))}
      onEdit={() => navigate(`${BASES_PATH}/${id}/settings`)}
      onDeleted={() => navigate(BASES_PATH, { replace: true })}
    >
      <MenuItem icon={RefreshCw} disabled={document_count === 0} onClick={() => reindex.mutate()}>
        {t.reindexAll}
      </MenuItem>
    </ItemMenu>
  );
}

import { Plus } from "lucide-react";
import { Button } from "../../ui/Button";

/** The main action of a list. */
export function AddButton({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <Button variant="primary" onClick={onClick}>
      <Plus />
      {label}
    </Button>
  );
}

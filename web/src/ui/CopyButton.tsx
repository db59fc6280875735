import { Check, Copy } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "../text";
import { IconButton } from "./Button";

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);

  if (!globalThis.isSecureContext) return null; // Plain HTTP has no clipboard.
  return (
    <IconButton
      label={copied ? t.copied : t.copy}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
    >
      {copied ? <Check /> : <Copy />}
    </IconButton>
  );
}

import { Braces, MessageSquare, Monitor, Radio, Smartphone } from "lucide-react";
import styles from "./Exchange.module.css";
import { t } from "./text";

const KNOWN = new Map([
  ["web", { Icon: Monitor, label: t.channels.web }],
  ["mobile", { Icon: Smartphone, label: t.channels.mobile }],
  ["feishu-bot", { Icon: MessageSquare, label: t.channels.feishu }],
  ["api", { Icon: Braces, label: t.channels.api }],
]);

/** Where a prompt, an answer to an approval or a connection comes from. */
export function Channel({ name }: { name: string }) {
  const { Icon, label } = KNOWN.get(name) ?? { Icon: Radio, label: name };
  return (
    <span className={styles.channel}>
      <Icon />
      {label}
    </span>
  );
}

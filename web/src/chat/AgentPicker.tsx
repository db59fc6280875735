import { Bot, ChevronDown } from "lucide-react";
import { DEFAULT_AGENT } from "../client/wire";
import { Menu, MenuChoices } from "../ui/Menu";
import { useAgents, useRuntime } from "./agents";
import styles from "./Composer.module.css";
import { t } from "./text";

export function AgentPicker({ value, onChange }: { value: string; onChange: (agentId: string) => void }) {
  const agents = useAgents();
  const runtime = useRuntime();
  if (!agents || !runtime || (agents.length === 0 && value === DEFAULT_AGENT)) return null;

  const options = [
    ...agents.map(({ id, name, description, status }) => ({
      value: id,
      label: status === "draft" ? t.draftAgent(name) : name,
      hint: description,
    })),
    runtime.isDemo
      ? { value: DEFAULT_AGENT, label: t.demoAgent, hint: t.demoHint }
      : { value: DEFAULT_AGENT, label: t.defaultAgent, hint: runtime.model },
  ];
  const chosen = options.find((option) => option.value === value)?.label ?? t.missingAgent;
  const trigger = (
    <button type="button" className={styles.picker} aria-label={`${t.agent}: ${chosen}`}>
      <Bot />
      <span>{chosen}</span>
      <ChevronDown />
    </button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <MenuChoices label={t.agent} options={options} value={value} onChange={onChange} />
    </Menu>
  );
}
